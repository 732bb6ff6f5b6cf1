package hub

import (
	"errors"
	"net"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/internal/frame"
)

// End joins one process to its caller.
type End struct {
	hub   *Hub
	id    ID
	place int32
	line
	input  input
	output [2]output

	exited, forgotten bool
	status            byte
}

// line is what an end knows of its current connection.
type line struct {
	conn descriptor
	// head holds the first headLength bytes of a head. After a whole one, coming is what is still to come of its data.
	head       [frame.HeadSize]byte
	headLength uint8
	coming     frame.Head
	unanswered uint8 // pings
	toldExit   bool
}

// Open makes an end with copies of the files, which cease to block. The process's input goes into stdin, a pipe
// or a terminal, and its output comes out of the others, which are pipes. stderr may be nil.
func (h *Hub) Open(id ID, stdin, stdout, stderr *os.File) (*End, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	e := &End{hub: h, id: id, line: line{conn: none}, output: [2]output{{kind: frame.Stdout}, {kind: frame.Stderr, pipe: none}}}
	if !slices.Contains(h.ends, nil) {
		h.ends = append(h.ends, nil)
	}
	e.place = int32(slices.Index(h.ends, nil))
	h.ends[e.place] = e
	var errs [3]error
	e.input.file, errs[0] = h.adopt(e, stdin)
	e.output[0].pipe, errs[1] = h.adopt(e, stdout)
	if stderr != nil {
		e.output[1].pipe, errs[2] = h.adopt(e, stderr)
	}
	if err := errors.Join(errs[:]...); err != nil {
		e.drop()
		return nil, err
	}
	return e, nil
}

// Carry takes conn over, in place of any earlier connection.
func (e *End) Carry(conn *net.UnixConn) {
	defer conn.Close()
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	if e.hangUp(); e.forgotten {
		return
	}
	fd, err := e.hub.adopt(e, conn)
	if err != nil {
		return // the caller tries again
	}
	e.line = line{conn: fd}
	e.watch(fd, unix.EPOLLIN)
	e.say(frame.Head{Kind: frame.StdinTaken, Number: e.input.taken})
	for i := range e.output {
		o := &e.output[i]
		o.sent = o.taken
		e.offer(o)
	}
	e.conclude()
}

// Refuse tells a caller why its task did not start, and hangs up.
func Refuse(conn net.Conn, status byte, reason string) {
	defer conn.Close()
	reason = reason[:min(len(reason), frame.MaxData)]
	head := frame.Head{Kind: frame.Exit, Number: uint64(status), Size: uint32(len(reason))}
	_ = conn.SetWriteDeadline(time.Now().Add(time.Second))   // the write reports a closed connection
	_, _ = conn.Write(append(head.AppendTo(nil), reason...)) // a caller that does not hear it asks again
}

// Exit marks the end of the process. What is in its pipes by now is still sent, but a daemon that holds them is not waited for.
func (e *End) Exit(status byte) {
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	e.exited, e.status = true, status
	for i := range e.output {
		e.output[i].markEnd()
		e.offer(&e.output[i])
	}
	e.conclude()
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
	for _, o := range e.output {
		if o.pipe == none {
			continue
		}
		state := []unix.PollFd{{Fd: int32(o.pipe)}}
		_, _ = unix.Poll(state, 0) // after a failure the caller looks again
		if state[0].Revents&unix.POLLHUP == 0 {
			return true
		}
	}
	return false
}

// Wait returns once the caller has had the exit status, or the end is closed.
func (e *End) Wait() {
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	for !e.forgotten {
		e.hub.forgot.Wait()
	}
}

// Close drops the end.
func (e *End) Close() {
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	e.drop()
}

func (e *End) drop() {
	e.hub.release(&e.output[0].pipe)
	e.hub.release(&e.output[1].pipe)
	e.forget()
}

// forget leaves open only the pipes that a daemon may still write to.
func (e *End) forget() {
	e.hangUp()
	e.hub.release(&e.input.file)
	e.forgotten = true
	e.vacate()
	e.hub.forgot.Broadcast()
}

func (e *End) known() bool { return e != nil && !e.forgotten }

// vacate gives up the end's place once it has no file left.
func (e *End) vacate() {
	if e.forgotten && e.output[0].pipe == none && e.output[1].pipe == none && e.hub.ends[e.place] == e {
		e.hub.ends[e.place] = nil
	}
}

func (e *End) hangUp() { e.hub.release(&e.conn) }

// ready attends to one of the end's files. It may be called for one that is not ready after all.
func (e *End) ready(fd descriptor) {
	switch fd {
	case e.conn:
		e.hear()
	case e.input.file:
		e.say(frame.Head{Kind: frame.Again})
	case e.output[0].pipe:
		e.offer(&e.output[0])
	case e.output[1].pipe:
		e.offer(&e.output[1])
	}
	e.conclude()
	e.vacate()
}

// say hangs up rather than wait. A socket holds several times what may be on its way, so a full one has no reader.
func (e *End) say(h frame.Head) {
	if e.conn == none {
		return
	}
	// A caller that has gone may have left a goodbye, which hear must still reach.
	if n, err := unix.Write(int(e.conn), h.AppendTo(e.hub.wire[:0])); n != frame.HeadSize && !errors.Is(err, unix.EPIPE) {
		e.hangUp()
	}
}

func (e *End) ping() {
	if e.unanswered++; time.Duration(e.unanswered)*frame.PingEvery > frame.Silence {
		e.hangUp()
	}
	e.say(frame.Head{Kind: frame.StdinTaken, Number: e.input.taken})
}

func (e *End) delivered() bool { return e.exited && e.output[0].over() && e.output[1].over() }

func (e *End) conclude() {
	if e.delivered() && !e.toldExit {
		e.toldExit = true
		e.say(frame.Head{Kind: frame.Exit, Number: uint64(e.status)})
	}
}

// hear reads once, so that no caller can keep the others waiting.
func (e *End) hear() {
	n, err := unix.Read(int(e.conn), e.hub.buffer[:])
	if n <= 0 {
		if !errors.Is(err, unix.EAGAIN) {
			e.hangUp()
		}
		return
	}
	e.unanswered = 0
	taken := e.input.taken
	for wire := e.hub.buffer[:n]; len(wire) > 0 && e.conn != none; wire = wire[n:] {
		if c := &e.coming; c.Size > 0 {
			if n = min(len(wire), int(c.Size)); c.Kind == frame.Stdin {
				e.feed(c.Number, wire[:n])
			}
			c.Number, c.Size = c.Number+uint64(n), c.Size-uint32(n)
			continue
		}
		n = copy(e.head[e.headLength:], wire)
		if e.headLength += uint8(n); e.headLength == frame.HeadSize {
			e.coming, e.headLength = frame.ParseHead(e.head), 0
			e.obey(e.coming)
		}
	}
	if e.input.taken != taken {
		e.say(frame.Head{Kind: frame.StdinTaken, Number: e.input.taken})
	}
}

func (e *End) obey(h frame.Head) {
	switch {
	case h.Size > frame.MaxData:
		e.hangUp()
	case h.Kind == frame.Stdin && h.Size == 0 && h.Number == e.input.taken:
		e.hub.release(&e.input.file)
	case h.Kind == frame.StdoutTaken || h.Kind == frame.StderrTaken:
		e.confirm(&e.output[h.Kind-frame.StdoutTaken], h.Number)
	case h.Kind == frame.Resize:
		e.input.resize(uint16(h.Number>>16), uint16(h.Number))
	case h.Kind == frame.Goodbye && e.delivered():
		e.forget()
	}
}
