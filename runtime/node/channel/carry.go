package channel

import (
	"bufio"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/frame"
)

// carry uses conn until it breaks or falls silent.
func (c *Channel) carry(conn net.Conn) {
	c.mu.Lock()
	c.conn, c.next = conn, 0
	if c.closed {
		conn.Close()
	}
	c.unlock()

	var writer sync.WaitGroup
	c.read(conn, sync.OnceFunc(func() { writer.Go(func() { c.write(conn) }) }))
	conn.Close()
	c.mu.Lock()
	c.conn = nil
	c.unlock()
	writer.Wait()
}

// read calls heard after each frame. It returns when the connection fails, or the far end oversteps a limit.
func (c *Channel) read(conn net.Conn, heard func()) {
	var head [frame.HeadSize]byte
	var data []byte
	for in := bufio.NewReaderSize(conn, 512); ; heard() {
		_ = conn.SetReadDeadline(time.Now().Add(frame.Silence)) // the read reports a closed connection
		if _, err := io.ReadFull(in, head[:]); err != nil {
			return
		}
		h := frame.ParseHead(head)
		if h.Size > frame.MaxData {
			return
		}
		data = slices.Grow(data[:0], int(h.Size))[:h.Size]
		if _, err := io.ReadFull(in, data); err != nil || !c.accept(h, data) {
			return
		}
	}
}

func (c *Channel) accept(h frame.Head, data []byte) (ok bool) {
	c.mu.Lock()
	defer c.unlock()
	switch c.heard = true; h.Kind {
	case frame.Stdout, frame.Stderr:
		s := &c.output[h.Kind-frame.Stdout]
		if data = frame.From(s.end(), h.Number, data); len(s.rest)+len(data) > frame.MaxData {
			return false
		}
		s.rest = append(s.rest, data...)
	case frame.StdinTaken:
		c.input.takeUpTo(h.Number)
	case frame.Again:
		c.next = 0
	case frame.Exit:
		if c.exit == nil {
			c.exit = &exit{int(byte(h.Number)), slices.Clone(data)}
		}
	}
	return true
}

// standing is what the far end hears again on each connection, and whenever it changes.
type standing struct {
	stdoutTaken, stderrTaken, size uint64
	leaving                        bool
}

func (c *Channel) standing() standing {
	return standing{c.output[0].taken, c.output[1].taken, c.size, c.leaving}
}

func (c *Channel) inputDue() bool {
	next := max(c.next, c.input.taken)
	return next < c.input.end() || next == c.input.end() && c.inputEnded
}

func (c *Channel) write(conn net.Conn) {
	var told standing
	var batch []byte
	due := true
	ping := time.AfterFunc(frame.PingEvery, func() {
		c.mu.Lock()
		defer c.unlock()
		due = true
	})
	defer ping.Stop()
	for {
		c.lockWhen(func() bool { return due || c.conn == nil || c.standing() != told || c.inputDue() })
		if c.closed || c.conn == nil {
			c.unlock()
			return
		}
		now := c.standing()
		batch = c.appendInput(now.appendTo(batch[:0], told))
		told, due = now, false
		c.unlock()
		_, err := conn.Write(batch)
		c.mu.Lock()
		c.saidGoodbye = told.leaving
		c.unlock()
		if err != nil {
			return // the reader still gets what has arrived
		}
		ping.Reset(frame.PingEvery)
	}
}

func (s standing) appendTo(batch []byte, before standing) []byte {
	batch = frame.Head{Kind: frame.StdoutTaken, Number: s.stdoutTaken}.AppendTo(batch)
	batch = frame.Head{Kind: frame.StderrTaken, Number: s.stderrTaken}.AppendTo(batch)
	if s.size != before.size {
		batch = frame.Head{Kind: frame.Resize, Number: s.size}.AppendTo(batch)
	}
	if s.leaving {
		batch = frame.Head{Kind: frame.Goodbye}.AppendTo(batch)
	}
	return batch
}

func (c *Channel) appendInput(batch []byte) []byte {
	for c.inputDue() {
		c.next = max(c.next, c.input.taken)
		data := frame.From(c.next, c.input.taken, c.input.rest)
		batch = append(frame.Head{Kind: frame.Stdin, Number: c.next, Size: uint32(len(data))}.AppendTo(batch), data...)
		c.next += uint64(max(len(data), 1))
	}
	return batch
}
