package hub

import (
	"errors"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/internal/frame"
)

// End joins one process to its caller.
type End struct {
	hub *Hub
	id  ID
	// changed is signalled when output is taken, and when the end is forgotten.
	changed sync.Cond
	input   input
	outputs []*output

	// These are about the current connection, if there is one.
	conn            *net.UnixConn
	unansweredPings int
	toldExit        bool

	exited bool
	status byte
	// reason goes to the caller with the status.
	reason string
	// patience, if set, is how long the end lasts without word from its caller.
	patience time.Duration
	// forgotten is set once the caller has had the status, and dropped once the end is closed as well.
	forgotten, dropped bool
}

// Open makes an end with copies of the files, which cease to block. The process's input goes into stdin, a pipe
// or a terminal, and its output comes out of the others, which are pipes. stderr may be nil.
func (h *Hub) Open(id ID, stdin, stdout, stderr *os.File) (*End, error) {
	var copies []*os.File
	for _, original := range []*os.File{stdin, stdout, stderr} {
		if original == nil {
			break
		}
		f, err := duplicate(original)
		if err != nil {
			for _, f := range copies {
				f.Close()
			}
			return nil, err
		}
		copies = append(copies, f)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	e := &End{hub: h, id: id, input: input{file: copies[0]}}
	e.changed.L = &h.mu
	h.ends[e] = true
	for i, pipe := range copies[1:] {
		o := &output{pipe: pipe, kind: frame.Stdout + frame.Kind(i)}
		e.outputs = append(e.outputs, o)
		go e.pump(o)
	}
	return e, nil
}

// duplicate gives a copy that Go's poller waits for, so that it takes deadlines.
func duplicate(f *os.File) (*os.File, error) {
	var copied int
	var err error
	closed := control(f, func(fd int) { copied, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0) })
	if closed != nil || err != nil {
		return nil, errors.Join(closed, err)
	}
	if err := unix.SetNonblock(copied, true); err != nil {
		unix.Close(copied)
		return nil, err
	}
	return os.NewFile(uintptr(copied), f.Name()), nil
}

// control lends out a descriptor. It fails if the file is closed.
func control(f syscall.Conn, use func(fd int)) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Control(func(fd uintptr) { use(int(fd)) })
}

// Exit marks the end of the process. What is in its pipes by now is still sent, but a daemon that holds them is not waited for.
func (e *End) Exit(status byte) {
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	e.exited = true
	e.status = status
	for _, o := range e.outputs {
		o.markEnd()
	}
	e.tellExit()
}

// ExitAfterOutput is Exit once nobody has the process's pipes open, or else after the limit. It returns at once.
func (e *End) ExitAfterOutput(status byte, limit time.Duration) {
	const lookEvery = 20 * time.Millisecond
	if limit <= 0 || !e.hasWriter() {
		e.Exit(status)
		return
	}
	giveUp := time.Now().Add(limit)
	time.AfterFunc(lookEvery, func() { e.ExitAfterOutput(status, time.Until(giveUp)) })
}

func (e *End) hasWriter() bool {
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	return slices.ContainsFunc(e.outputs, (*output).hasWriter)
}

// Explain gives the caller a line to print after the exit.
func (e *End) Explain(reason string) {
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	e.reason = reason
}

// CloseAfterSilence has the end closed once its caller has not been heard for so long.
func (e *End) CloseAfterSilence(limit time.Duration) {
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	e.patience = limit
}

// Wait returns once the caller has had the exit status, or the end is closed.
func (e *End) Wait() {
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	for !e.forgotten {
		e.changed.Wait()
	}
}

// Close drops the end.
func (e *End) Close() {
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	e.drop()
}

func (e *End) drop() {
	e.dropped = true
	for _, o := range e.outputs {
		_ = o.pipe.SetReadDeadline(time.Unix(1, 0)) // its pump then closes it, unless it has already
	}
	e.forget()
}

// forget leaves open only the pipes that a daemon may still write to.
func (e *End) forget() {
	e.hangUp()
	e.input.file.Close()
	e.forgotten = true
	e.leaveHubIfDone()
	e.changed.Broadcast()
}

func (e *End) leaveHubIfDone() {
	if e.forgotten && !slices.ContainsFunc(e.outputs, func(o *output) bool { return !o.closed }) {
		delete(e.hub.ends, e)
	}
}

// delivered reports whether the process has ended, and the caller has all its output.
func (e *End) delivered() bool {
	return e.exited && !slices.ContainsFunc(e.outputs, func(o *output) bool { return !o.delivered() })
}
