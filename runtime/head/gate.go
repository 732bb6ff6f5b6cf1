package head

import "net"

// Thousands of moms may connect, or be given jobs, at one moment. Done all at once, that work
// would starve all else in the server and in etcd, the renewal of the leader's lease included.
const handshakesAtOnce, payloadsAtOnce = 8, 32

// gate lets so many through at a time, in the order of their coming.
type gate chan struct{}

func (g gate) enter() { g <- struct{}{} }
func (g gate) leave() { <-g }

// pacedConn has its reader go through a gate after each read, and leave before the next.
// So only work holds a place there, and a slow or silent peer delays nobody.
type pacedConn struct {
	net.Conn
	gate   gate // nil once finished
	inside bool
}

func (c *pacedConn) Read(p []byte) (int, error) {
	if c.gate == nil {
		return c.Conn.Read(p)
	}
	c.leave()
	n, err := c.Conn.Read(p)
	c.gate.enter()
	c.inside = true
	return n, err
}

func (c *pacedConn) leave() {
	if c.inside {
		c.gate.leave()
		c.inside = false
	}
}

func (c *pacedConn) finish() {
	c.leave()
	c.gate = nil
}
