package httpapi

import (
	"net"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
)

// origin is where a request comes from. Its context has one under callKey.
type origin interface {
	identify() (access.Caller, error)
	hungUp() bool
}

// call is a connection to the API, with the means to tell whose it is.
type call struct {
	net.Conn
	caller func() (access.Caller, error)
	closed func()
}

func (c *call) identify() (access.Caller, error) { return c.caller() }

func (c *call) Close() error {
	c.closed()
	return c.Conn.Close()
}

type callKey struct{}

// callQueue is a listener of connections that were accepted elsewhere.
type callQueue struct {
	net.Listener
	done  <-chan struct{}
	calls chan *call
}

func (q *callQueue) add(c *call) {
	select {
	case q.calls <- c:
	case <-q.done:
		c.Close()
	}
}

func (q *callQueue) Accept() (net.Conn, error) {
	select {
	case c := <-q.calls:
		return c, nil
	case <-q.done:
		return nil, net.ErrClosed
	}
}

// hungUp reports whether a caller on the server's own socket has closed it. The kernel takes
// connections and requests for a server that is paused, and their commands may long since have
// told their users that they failed. A relayed call needs a handshake, so it cannot wait like that.
func (c *call) hungUp() (gone bool) {
	conn, ok := c.Conn.(*net.UnixConn)
	if !ok {
		return false
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) { // in doubt the caller is there
		polled := []unix.PollFd{{Fd: int32(fd)}}
		n, _ := unix.Poll(polled, 0)
		gone = n > 0 && polled[0].Revents&unix.POLLHUP != 0
	})
	return gone
}
