// Package socket opens the unix sockets on which the daemons hear commands.
package socket

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"
)

// Listen opens a socket that every user may call. Its file is never absent, not
// even after Close: that is how a client tells a restart from a missing cluster.
// The caller must hold the lock that makes it the only daemon on this path.
func Listen(path string) (*net.UnixListener, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	fresh := path + "~"
	_ = os.Remove(fresh) // left by a crash, if at all; binding reports any other trouble
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: fresh, Net: "unix"})
	if err != nil {
		return nil, fmt.Errorf("open the socket: %w", err)
	}
	l.SetUnlinkOnClose(false)
	if err := errors.Join(os.Chmod(fresh, 0o666), os.Rename(fresh, path)); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// Serve hands each connection to accept, which must not block, until ctx ends. It closes the listener.
func Serve(ctx context.Context, l net.Listener, log zerolog.Logger, accept func(net.Conn)) {
	context.AfterFunc(ctx, func() { l.Close() })
	for {
		conn, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of descriptors, say: that passes as connections end
			log.Error().Err(err).Msg("cannot accept a connection")
			time.Sleep(100 * time.Millisecond)
			continue
		}
		accept(conn)
	}
}
