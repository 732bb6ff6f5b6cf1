package gateway

import (
	"context"
	"net"

	"golang.org/x/sync/semaphore"
)

// pacedConn makes its reader hold a turn from the end of one read to the start of the next.
// So only work holds a turn, and a slow or silent peer delays nobody.
type pacedConn struct {
	net.Conn
	turns   *semaphore.Weighted // nil once finished
	holding bool
}

func (c *pacedConn) Read(p []byte) (int, error) {
	if c.turns == nil {
		return c.Conn.Read(p)
	}
	c.release()
	n, err := c.Conn.Read(p)
	_ = c.turns.Acquire(context.Background(), 1) // fails only when its context ends
	c.holding = true
	return n, err
}

func (c *pacedConn) release() {
	if c.holding {
		c.turns.Release(1)
		c.holding = false
	}
}

// finish ends the pacing.
func (c *pacedConn) finish() {
	c.release()
	c.turns = nil
}
