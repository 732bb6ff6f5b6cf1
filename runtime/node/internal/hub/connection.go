package hub

import (
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/internal/frame"
)

// Carry takes conn over, in place of any earlier connection.
func (e *End) Carry(conn *net.UnixConn) {
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	if e.forgotten {
		conn.Close()
		return
	}
	e.hangUp()
	e.conn = conn
	e.unansweredPings = 0
	e.toldExit = false
	go e.receive(conn)
	e.tellInputTaken()
	for _, o := range e.outputs {
		e.sendPending(o)
	}
	e.tellExit()
}

// Refuse tells a caller why its task did not start, and hangs up.
func Refuse(conn net.Conn, status byte, reason string) {
	defer conn.Close()
	reason = reason[:min(len(reason), frame.MaxData)]
	head := frame.Head{Kind: frame.Exit, Number: uint64(status), Size: uint32(len(reason))}
	_ = conn.SetWriteDeadline(time.Now().Add(time.Second))   // the write reports a closed connection
	_, _ = conn.Write(append(head.AppendTo(nil), reason...)) // a caller that does not hear it asks again
}

func (e *End) hangUp() {
	if e.conn != nil {
		e.conn.Close()
		e.conn = nil
	}
}

// send hangs up rather than wait. A socket holds several times what may be on its way, so a full one has no reader.
func (e *End) send(kind frame.Kind, number uint64, data []byte) {
	if e.conn == nil {
		return
	}
	head := frame.Head{Kind: kind, Number: number, Size: uint32(len(data))}.AppendTo(nil)
	var n int
	var err error
	_ = control(e.conn, func(fd int) { n, err = unix.Writev(fd, [][]byte{head, data}) }) // only hangUp closes it
	// A caller that has gone may have left a goodbye, which receive must still reach.
	if n != len(head)+len(data) && !errors.Is(err, unix.EPIPE) {
		e.hangUp()
	}
}

func (e *End) tellInputTaken() { e.send(frame.StdinTaken, e.input.taken, nil) }

func (e *End) tellExit() {
	if e.delivered() && !e.toldExit {
		e.toldExit = true
		e.send(frame.Exit, uint64(e.status), []byte(e.reason))
	}
}

func (e *End) ping() {
	e.unansweredPings++
	silence := time.Duration(e.unansweredPings) * frame.PingEvery
	if silence > frame.Silence {
		e.hangUp()
	}
	if e.patience > 0 && silence > e.patience && !e.forgotten {
		e.drop()
	}
	e.tellInputTaken()
}

// receive reads a connection's frames until it fails or is replaced.
func (e *End) receive(conn *net.UnixConn) {
	var data []byte
	for current := true; current; {
		var head frame.Head
		var err error
		head, data, err = readFrame(conn, data)
		e.hub.mu.Lock()
		current = e.conn == conn
		if current && err != nil {
			e.hangUp()
		} else if current {
			e.obey(head, data)
		}
		e.hub.mu.Unlock()
	}
}

func readFrame(conn io.Reader, buffer []byte) (frame.Head, []byte, error) {
	var wire [frame.HeadSize]byte
	if _, err := io.ReadFull(conn, wire[:]); err != nil {
		return frame.Head{}, nil, err
	}
	head := frame.ParseHead(wire)
	if head.Size > frame.MaxData {
		return head, nil, errors.New("the frame is too large")
	}
	data := slices.Grow(buffer[:0], int(head.Size))[:head.Size]
	_, err := io.ReadFull(conn, data)
	return head, data, err
}

func (e *End) obey(h frame.Head, data []byte) {
	e.unansweredPings = 0
	switch h.Kind {
	case frame.Stdin:
		e.acceptInput(h.Number, data)
	case frame.StdoutTaken, frame.StderrTaken:
		if i := int(h.Kind - frame.StdoutTaken); i < len(e.outputs) {
			e.confirm(e.outputs[i], h.Number)
		}
	case frame.Resize:
		e.Resize(uint16(h.Number>>16), uint16(h.Number))
	case frame.Goodbye:
		if e.delivered() {
			e.forget()
		}
	}
}
