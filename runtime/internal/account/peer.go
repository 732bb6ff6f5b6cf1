package account

import (
	"fmt"
	"net"
)

// Peer is the user at the other end of a unix socket, as the kernel says.
func (d *Directory) Peer(conn *net.UnixConn) (User, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return User{}, err
	}
	var uid uint32
	var credErr error
	if err := raw.Control(func(fd uintptr) { uid, credErr = peerUID(int(fd)) }); err != nil {
		return User{}, err
	}
	if credErr != nil {
		return User{}, fmt.Errorf("read the caller's identity: %w", credErr)
	}
	return d.ByUID(uid)
}
