// Package channel carries the streams of a terminal or a task over one connection
// after another, losing and repeating nothing. That is what lets an MPI job or an
// interactive one outlive a restart of the server or of a mom.
package channel

import (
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
	// A receiver takes frames of maxData bytes, and window of them before it has confirmed any.
	maxData = 32 << 10
	window  = 32
	// A sender stays well below that, since it is often a supervisor, of which a node may have hundreds.
	sendData   = 8<<10 - 2*headSize
	sendWindow = 32 << 10

	pingEvery = 5 * time.Second
	silence   = 30 * time.Second
)

// Frame is one message.
type Frame struct {
	Kind Kind
	Data []byte
}

// Channel is one end. Only one goroutine may receive; the other methods may be called from any.
type Channel struct {
	mu      sync.Mutex
	changed sync.Cond
	conn    net.Conn
	closed  bool

	outbox   queue  // not yet confirmed
	inbox    queue  // not yet taken
	told     uint64 // the last receipt sent
	received []byte // the data of the frame last taken
}

// New is a channel with no connection yet.
func New() *Channel {
	c := new(Channel)
	c.changed.L = &c.mu
	return c
}

// lockWhen locks the channel once ready holds or it is closed.
func (c *Channel) lockWhen(ready func() bool) {
	c.mu.Lock()
	for !c.closed && !ready() {
		c.changed.Wait()
	}
}

func (c *Channel) unlock() {
	c.changed.Broadcast()
	c.mu.Unlock()
}

// Send queues data, and waits while the other end is too far behind.
func (c *Channel) Send(kind Kind, data []byte) error {
	for first := true; first || len(data) > 0; first = false {
		n := min(len(data), sendData)
		c.lockWhen(func() bool { return c.outbox.frames() < window && len(c.outbox.wire)+headSize+n <= sendWindow })
		if c.closed {
			c.unlock()
			return net.ErrClosed
		}
		c.outbox.add(Frame{kind, data[:n]})
		c.unlock()
		data = data[n:]
	}
	return nil
}

// Receive takes the next frame, whose data lasts until the next call; ok is false once the channel is closed and empty.
func (c *Channel) Receive() (f Frame, ok bool) {
	c.lockWhen(func() bool { return c.inbox.frames() > 0 })
	defer c.unlock()
	if c.inbox.frames() == 0 {
		return f, false
	}
	f, _ = c.inbox.find(c.inbox.first)
	c.received = append(c.received[:0], f.Data...)
	c.inbox.dropBefore(c.inbox.first + 1)
	return Frame{f.Kind, c.received}, true
}

// Flush waits until the other end has taken all that was sent.
func (c *Channel) Flush() {
	c.lockWhen(func() bool { return c.outbox.frames() == 0 })
	c.unlock()
}

// Close ends the channel and its connection.
func (c *Channel) Close() {
	c.mu.Lock()
	defer c.unlock()
	c.closed = true
	if c.conn != nil {
		c.conn.Close()
	}
}

// Carry uses conn, instead of any earlier connection, until it breaks or falls silent.
func (c *Channel) Carry(conn net.Conn) {
	c.mu.Lock()
	if c.conn != nil {
		c.conn.Close()
	}
	c.conn = conn
	c.unlock()

	var writer sync.WaitGroup
	writer.Go(func() { c.write(conn) })
	c.read(conn)
	conn.Close()
	c.mu.Lock()
	if c.conn == conn {
		c.conn = nil
	}
	c.unlock()
	writer.Wait()
}

// read returns when the connection fails, or the other end oversteps a limit.
func (c *Channel) read(conn net.Conn) {
	head, data := make([]byte, headSize), []byte(nil)
	for {
		_ = conn.SetReadDeadline(time.Now().Add(silence)) // the read reports a closed connection
		if _, err := io.ReadFull(conn, head); err != nil {
			return
		}
		kind, number, size := decodeHead(head)
		if size > maxData {
			return
		}
		data = slices.Grow(data[:0], int(size))[:size]
		if _, err := io.ReadFull(conn, data); err != nil || !c.accept(number, Frame{kind, data}) {
			return
		}
	}
}

func (c *Channel) accept(number uint64, f Frame) (ok bool) {
	c.mu.Lock()
	defer c.unlock()
	switch {
	case f.Kind == receipt:
		c.outbox.dropBefore(number)
	case number != c.inbox.end: // it came by an earlier connection too
	case c.inbox.frames() >= window:
		return false
	default:
		c.inbox.add(f)
	}
	return true
}

// write sends each unconfirmed frame once, and a receipt with each batch.
func (c *Channel) write(conn net.Conn) {
	var next uint64
	var batch []byte
	due := true
	ping := time.AfterFunc(pingEvery, func() {
		c.mu.Lock()
		defer c.unlock()
		due = true
	})
	defer ping.Stop()
	for {
		c.lockWhen(func() bool { return due || c.conn != conn || c.told != c.inbox.first || next < c.outbox.end })
		if c.closed || c.conn != conn {
			c.unlock()
			conn.Close()
			return
		}
		taken := c.inbox.first
		batch = encode(batch[:0], taken, Frame{Kind: receipt})
		for next = max(next, c.outbox.first); next < c.outbox.end; next++ {
			f, _ := c.outbox.find(next)
			if len(batch)+len(f.Data) > headSize+sendData {
				break
			}
			batch = encode(batch, next, f)
		}
		due = false
		c.unlock()
		_, err := conn.Write(batch)
		c.mu.Lock()
		c.told = max(c.told, taken)
		c.unlock()
		if err != nil {
			return // the reader still gets what has arrived
		}
		ping.Reset(pingEvery)
	}
}
