package process

import (
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// ExtraFD is the descriptor at which a process finds Spec.Extra.
const ExtraFD = 3

// SocketPair makes a connection, whose far end is for Spec.Extra.
func SocketPair() (own net.Conn, far *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	near := os.NewFile(uintptr(fds[0]), "socket")
	defer near.Close()
	far = os.NewFile(uintptr(fds[1]), "socket")
	own, err = net.FileConn(near)
	if err != nil {
		return nil, nil, errors.Join(err, far.Close())
	}
	return own, far, nil
}
