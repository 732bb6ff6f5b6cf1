package head

import (
	"net"

	"golang.org/x/sys/unix"
)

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
