package hub

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/internal/frame"
)

// input is a process's standard input.
type input struct {
	file  *os.File
	taken uint64
	// pending follows the bytes that are taken. While there is any, a goroutine is writing it.
	pending []byte
	ended   bool
}

// acceptInput takes what is new of the data. No data at the right offset is the end of the input.
func (e *End) acceptInput(offset uint64, data []byte) {
	in := &e.input
	received := in.taken + uint64(len(in.pending))
	idle := len(in.pending) == 0
	if len(data) == 0 && offset == received {
		in.ended = true
		if idle {
			in.file.Close()
		}
		return
	}
	data = frame.From(received, offset, data)
	if len(in.pending)+len(data) > frame.MaxData {
		e.hangUp() // no caller may be so far ahead
		return
	}
	in.pending = append(in.pending, data...)
	if idle && len(data) > 0 {
		go e.writeInput()
	}
}

func (e *End) writeInput() {
	in := &e.input
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	for len(in.pending) > 0 {
		data := in.pending
		e.hub.mu.Unlock()
		_, _ = in.file.Write(data) // a process need not read its input
		e.hub.mu.Lock()
		in.taken += uint64(len(data))
		in.pending = slices.Delete(in.pending, 0, len(data))
		e.tellInputTaken()
	}
	if in.ended {
		in.file.Close()
	}
}

// Resize gives the end's terminal a size.
func (e *End) Resize(rows, columns uint16) {
	_ = control(e.input.file, func(fd int) { // it may be closed
		_ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: columns}) // it may be no terminal
	})
}

// output is a process's standard output or error.
type output struct {
	pipe  *os.File
	kind  frame.Kind
	taken uint64
	// pending follows the bytes that the caller has taken. It has left the pipe, and is sent on each connection.
	pending, buffer []byte
	// Once ended is set, left is how much of what is in the pipe is still for the caller. The rest is discarded.
	ended  bool
	left   int
	closed bool
}

func (o *output) inPipe() (n int) {
	_ = control(o.pipe, func(fd int) { n, _ = unix.IoctlGetInt(fd, unix.TIOCINQ) }) // a pipe that is closed was empty
	return n
}

func (o *output) markEnd() {
	o.ended = true
	o.left = o.inPipe()
}

func (o *output) delivered() bool { return len(o.pending) == 0 && (o.closed || o.ended && o.left == 0) }

func (o *output) hasWriter() (has bool) {
	_ = control(o.pipe, func(fd int) { // a pipe that is closed had none
		state := []unix.PollFd{{Fd: int32(fd)}}
		_, _ = unix.Poll(state, 0) // after a failure the caller looks again
		has = state[0].Revents&unix.POLLHUP == 0
	})
	return has
}

// pump passes on what comes out of the pipe, until it has no writer or the end is dropped.
func (e *End) pump(o *output) {
	raw, err := o.pipe.SyscallConn()
	for more := true; more && err == nil; {
		err = raw.Read(func(fd uintptr) bool {
			n, err := e.forward(o, int(fd))
			more = n > 0 || errors.Is(err, unix.EINTR)
			return !errors.Is(err, unix.EAGAIN)
		})
	}
	o.pipe.Close()
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	o.closed = true
	e.tellExit()
	e.leaveHubIfDone()
}

// forward waits until the caller has the last piece, then reads and sends another. It reads
// under the lock, so that markEnd finds each byte either in the pipe or counted.
func (e *End) forward(o *output, fd int) (int, error) {
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	for len(o.pending) > 0 && !e.dropped {
		e.changed.Wait()
	}
	if e.dropped {
		return 0, os.ErrClosed
	}
	// Most tasks write little, and never need a large buffer.
	size := min(max(o.inPipe(), 1), frame.MaxData)
	o.buffer = slices.Grow(o.buffer[:0], size)
	n, err := unix.Read(fd, o.buffer[:size])
	if n <= 0 {
		return 0, err
	}
	wanted := n
	if o.ended {
		wanted = min(n, o.left) // a daemon must not die of writing, but nobody waits for it
		o.left -= wanted
	}
	o.pending = o.buffer[:wanted]
	e.sendPending(o)
	return n, nil
}

func (e *End) sendPending(o *output) {
	if len(o.pending) > 0 {
		e.send(o.kind, o.taken, o.pending)
	}
}

// confirm drops what the caller has, which may have come by an earlier connection.
func (e *End) confirm(o *output, taken uint64) {
	if taken <= o.taken {
		return
	}
	n := min(taken-o.taken, uint64(len(o.pending)))
	o.taken += n
	o.pending = o.pending[n:]
	e.changed.Broadcast()
	e.tellExit()
}
