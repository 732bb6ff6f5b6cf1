package uplink

import (
	"context"
	"crypto/tls"
	"errors"
	"time"

	"github.com/torsion-hpc/torsion/runtime/nss"
)

const (
	// connectTimeout is short, because the kernel tries a silent host ever more rarely.
	connectTimeout = 5 * time.Second
	// headStart is how long the server that last answered is waited for before the others are tried too.
	headStart = 300 * time.Millisecond
)

// outcome is one try at one server.
type outcome struct {
	server int
	conn   *tls.Conn
	err    error
}

// race returns the first server to answer, or an error once each has failed. Those that refuse
// are asked again while the favourite is silent or skipped: one may be about to take its place.
func race(ctx context.Context, servers []string, config *tls.Config, favourite int, skip bool) (outcome, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outcomes := make(chan outcome)
	start := func(server int) { go keepTrying(ctx, server, servers[server], config, outcomes) }
	if !skip {
		start(favourite)
	}
	others := time.NewTimer(headStart)
	defer others.Stop()
	failures := make([]error, len(servers))
	for failed, all := 0, false; failed < len(servers); {
		select {
		case <-ctx.Done():
			return outcome{}, ctx.Err()
		case <-others.C:
			for server := range servers {
				if server != favourite && !all {
					start(server)
				}
			}
			all = true
		case o := <-outcomes:
			if o.err == nil {
				return o, nil
			} else if failures[o.server] == nil {
				failed++
			}
			failures[o.server] = o.err
			others.Reset(0)
		}
	}
	return outcome{}, errors.Join(failures...)
}

func keepTrying(ctx context.Context, server int, address string, config *tls.Config, outcomes chan<- outcome) {
	for ; ctx.Err() == nil; time.Sleep(headStart) {
		conn, err := handshake(ctx, address, config)
		select {
		case outcomes <- outcome{server, conn, err}:
		case <-ctx.Done():
			if err == nil {
				conn.Close()
			}
		}
		if err == nil {
			return
		}
	}
}

func handshake(ctx context.Context, address string, config *tls.Config) (*tls.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, GreetTimeout)
	defer cancel()
	connecting, stop := context.WithTimeout(ctx, connectTimeout)
	defer stop()
	conn, err := nss.Dial(connecting, address)
	if err != nil {
		return nil, err
	}
	secure := tls.Client(conn, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return secure, nil
}
