// Package channel is the user's end of a terminal or a task. It carries their streams over one
// connection after another, losing and repeating nothing. That is what lets an MPI job or an
// interactive one outlive a restart of the server or of a mom.
package channel

import (
	"net"
	"slices"
	"sync"

	"github.com/torsion-hpc/torsion/runtime/internal/frame"
)

// Channel is the input of a far process, and holds its output for Client.Run. Any goroutine may use it.
type Channel struct {
	mu      sync.Mutex
	changed sync.Cond
	conn    net.Conn
	closed  bool
	heard   bool // from the far end, on any connection

	input      stream
	inputEnded bool
	// next is the offset of the first byte that is not on its way. The end of the input counts as one.
	next   uint64
	size   uint64 // as frame.Resize has it
	output [2]stream

	exit                 *exit
	leaving, saidGoodbye bool
}

// stream is how many bytes their receiver has taken, and those that follow.
type stream struct {
	taken uint64
	rest  []byte
}

func (s *stream) end() uint64 { return s.taken + uint64(len(s.rest)) }

// takeUpTo ignores an offset that the stream has passed or not reached.
func (s *stream) takeUpTo(offset uint64) {
	if s.taken < offset && offset <= s.end() {
		s.taken, s.rest = offset, slices.Delete(s.rest, 0, int(offset-s.taken))
	}
}

type exit struct {
	status int
	reason []byte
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

// Write adds to the input, and waits while the far process is too far behind.
func (c *Channel) Write(data []byte) (written int, err error) {
	for written < len(data) {
		c.lockWhen(func() bool { return len(c.input.rest) < frame.MaxData })
		if c.closed || c.inputEnded {
			c.unlock()
			return written, net.ErrClosed
		}
		n := min(len(data)-written, frame.MaxData-len(c.input.rest))
		c.input.rest = append(c.input.rest, data[written:written+n]...)
		c.unlock()
		written += n
	}
	return written, nil
}

// EndInput lets the far process read to the end.
func (c *Channel) EndInput() {
	c.mu.Lock()
	defer c.unlock()
	c.inputEnded = true
}

// Resize gives the far terminal a size.
func (c *Channel) Resize(rows, columns uint16) {
	c.mu.Lock()
	defer c.unlock()
	c.size = uint64(rows)<<16 | uint64(columns)
}

func (c *Channel) close() {
	c.mu.Lock()
	defer c.unlock()
	c.closed = true
	if c.conn != nil {
		c.conn.Close()
	}
}
