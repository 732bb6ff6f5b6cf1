package hub

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/internal/frame"
)

// input is a process's standard input.
type input struct {
	file  descriptor
	taken uint64
}

// feed passes on what is new of the data and fits. When there is room again, the caller is asked for the rest.
func (e *End) feed(offset uint64, data []byte) {
	in := &e.input
	if data = frame.From(in.taken, offset, data); len(data) == 0 {
		return
	}
	n, err := unix.Write(int(in.file), data)
	if err != nil && !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
		n = len(data) // a process need not read its input
	}
	if in.taken += uint64(max(n, 0)); n < len(data) {
		e.watch(in.file, unix.EPOLLOUT|unix.EPOLLONESHOT)
	}
}

// Resize gives the end's terminal a size.
func (e *End) Resize(rows, columns uint16) {
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	e.input.resize(rows, columns)
}

func (in *input) resize(rows, columns uint16) {
	_ = unix.IoctlSetWinsize(int(in.file), unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: columns}) // it may be no terminal
}

// output is a process's standard output or error. The first byte in its pipe is the first that the caller has not taken.
type output struct {
	pipe        descriptor
	kind        frame.Kind
	ended       bool
	taken, sent uint64
	end         uint64 // if ended
}

func (o *output) markEnd() {
	left, _ := unix.IoctlGetInt(int(o.pipe), unix.TIOCINQ) // a pipe that is closed was empty
	o.ended, o.end = true, o.taken+uint64(left)
}

func (o *output) over() bool { return o.pipe == none || o.ended && o.taken >= o.end }

// confirm takes out of the pipe what the caller has, which may have come by an earlier connection.
func (e *End) confirm(o *output, taken uint64) {
	if taken > o.taken && !o.over() {
		n, _ := move(o.pipe, e.hub.null, int(min(taken-o.taken, frame.MaxData)))
		o.taken += uint64(n)
		e.offer(o)
	}
}

// offer sends the start of what is in the pipe, unless some is on its way. An empty pipe is watched.
func (e *End) offer(o *output) {
	var n int
	var err error
	switch {
	case o.pipe == none:
		return
	case o.over():
		n, err = move(o.pipe, e.hub.null, frame.MaxData) // so that a daemon does not die of writing
	case e.conn == none || o.sent > o.taken:
		return
	default:
		if n, err = e.send(o); n > 0 {
			return
		}
	}
	if n == 0 && err == nil {
		e.hub.release(&o.pipe)
	} else {
		e.watch(o.pipe, unix.EPOLLIN|unix.EPOLLONESHOT)
	}
}

// send returns neither bytes nor an error once the pipe is empty and has no writer.
func (e *End) send(o *output) (int, error) {
	most, scratch := uint64(frame.MaxData), e.hub.scratch
	if o.ended {
		most = min(most, o.end-o.taken)
	}
	copied, err := unix.Tee(int(o.pipe), scratch[1], int(most), unix.SPLICE_F_NONBLOCK)
	if copied <= 0 {
		return 0, err
	}
	n := int(copied)
	o.sent = o.taken + uint64(n)
	e.say(frame.Head{Kind: o.kind, Number: o.taken, Size: uint32(n)})
	if moved, _ := move(descriptor(scratch[0]), e.conn, n); moved < n {
		e.hangUp()
		_, _ = move(descriptor(scratch[0]), e.hub.null, n) // the next stream must find it empty
	}
	return n, nil
}
