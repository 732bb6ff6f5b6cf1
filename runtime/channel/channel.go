// Package channel carries the streams of a terminal or a task over one connection
// after another, losing and repeating nothing. That is what lets an MPI job or an
// interactive one outlive a restart of the server or of a mom.
package channel

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"
)

// Kind says what a frame holds. A receiver skips a kind that it does not know.
type Kind byte

// The kinds.
const (
	receipt Kind = iota // its number is how many frames the receiver has taken
	Stdin               // empty at the end of input
	Stdout
	Stderr
	Resize  // rows and columns, two bytes each
	Started // the terminal is ready
	Exit    // the status, in one byte; the last frame
)

const (
	headSize  = 1 + 8 + 4 // kind, number, length
	maxData   = 32 << 10
	window    = 32 // frames sent but not yet taken
	pingEvery = 5 * time.Second
	silence   = 30 * time.Second
)

// Frame is one message.
type Frame struct {
	Kind Kind
	Data []byte
}

// Channel is one end. Its methods may be called from any goroutine.
type Channel struct {
	mu      sync.Mutex
	changed sync.Cond
	conn    net.Conn
	closed  bool

	outbox    []Frame // not yet confirmed
	confirmed uint64  // the number of outbox[0]
	inbox     []Frame
	taken     uint64 // the number of inbox[0]
	told      uint64 // the last receipt sent
}

// New is a channel with no connection yet.
func New() *Channel {
	c := new(Channel)
	c.changed.L = &c.mu
	return c
}

// await locks the channel once ready holds or it is closed. The result unlocks it.
func (c *Channel) await(ready func() bool) (unlock func()) {
	c.mu.Lock()
	for !c.closed && !ready() {
		c.changed.Wait()
	}
	return func() {
		c.changed.Broadcast()
		c.mu.Unlock()
	}
}

func now() bool { return true }

// Send queues data, and waits while the other end is too far behind.
func (c *Channel) Send(kind Kind, data []byte) error {
	for first := true; first || len(data) > 0; first = false {
		n := min(len(data), maxData)
		unlock := c.await(func() bool { return len(c.outbox) < window })
		if c.closed {
			unlock()
			return net.ErrClosed
		}
		c.outbox, data = append(c.outbox, Frame{kind, slices.Clone(data[:n])}), data[n:]
		unlock()
	}
	return nil
}

// Receive takes the next frame; ok is false once the channel is closed and empty.
func (c *Channel) Receive() (f Frame, ok bool) {
	defer c.await(func() bool { return len(c.inbox) > 0 })()
	if len(c.inbox) == 0 {
		return f, false
	}
	f, c.inbox = c.inbox[0], c.inbox[1:]
	c.taken++
	return f, true
}

// Flush waits until the other end has taken all that was sent.
func (c *Channel) Flush() { c.await(func() bool { return len(c.outbox) == 0 })() }

// Close ends the channel and its connection.
func (c *Channel) Close() {
	defer c.await(now)()
	c.closed = true
	if c.conn != nil {
		c.conn.Close()
	}
}

// Carry uses conn, instead of any earlier connection, until it breaks or falls silent.
func (c *Channel) Carry(conn net.Conn) {
	unlock := c.await(now)
	if c.conn != nil {
		c.conn.Close()
	}
	c.conn = conn
	unlock()

	var writer sync.WaitGroup
	writer.Go(func() { c.write(conn) })
	for c.read(conn) == nil {
	}
	conn.Close()
	unlock = c.await(now)
	if c.conn == conn {
		c.conn = nil
	}
	unlock()
	writer.Wait()
}

func (c *Channel) read(conn net.Conn) error {
	_ = conn.SetReadDeadline(time.Now().Add(silence)) // the read reports a closed connection
	var head [headSize]byte
	if _, err := io.ReadFull(conn, head[:]); err != nil {
		return err
	}
	number, size := binary.BigEndian.Uint64(head[1:]), binary.BigEndian.Uint32(head[9:])
	if size > maxData {
		return fmt.Errorf("a frame of %d bytes", size)
	}
	f := Frame{Kind(head[0]), make([]byte, size)}
	if _, err := io.ReadFull(conn, f.Data); err != nil {
		return err
	}
	defer c.await(now)()
	switch {
	case f.Kind == receipt:
		if n := number - c.confirmed; n <= uint64(len(c.outbox)) {
			c.outbox, c.confirmed = slices.Delete(c.outbox, 0, int(n)), number
		}
	case number != c.taken+uint64(len(c.inbox)): // it came by an earlier connection too
	case len(c.inbox) >= window:
		return fmt.Errorf("more than %d frames at once", window)
	default:
		c.inbox = append(c.inbox, f)
	}
	return nil
}

// write sends each unconfirmed frame once, and a receipt with each batch.
func (c *Channel) write(conn net.Conn) {
	var next uint64
	due := true
	ping := time.AfterFunc(pingEvery, func() {
		defer c.await(now)()
		due = true
	})
	defer ping.Stop()
	for {
		unlock := c.await(func() bool {
			return due || c.conn != conn || c.told != c.taken || next < c.confirmed+uint64(len(c.outbox))
		})
		if c.closed || c.conn != conn {
			unlock()
			conn.Close()
			return
		}
		batch := encode(nil, c.taken, Frame{Kind: receipt})
		for next = max(next, c.confirmed); next < c.confirmed+uint64(len(c.outbox)); next++ {
			batch = encode(batch, next, c.outbox[next-c.confirmed])
		}
		taken := c.taken
		due = false
		unlock()
		_, err := conn.Write(batch)
		unlock = c.await(now)
		c.told = max(c.told, taken)
		unlock()
		if err != nil {
			return // the reader still gets what has arrived
		}
		ping.Reset(pingEvery)
	}
}

func encode(to []byte, number uint64, f Frame) []byte {
	to = binary.BigEndian.AppendUint64(append(to, byte(f.Kind)), number)
	return append(binary.BigEndian.AppendUint32(to, uint32(len(f.Data))), f.Data...)
}
