// Package gateway is the port that moms connect to. It checks each connection's certificate and greeting, and hands it on by its purpose.
package gateway

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/codes"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/throttle"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/internal/socket"
)

const (
	greetingTimeout = 30 * time.Second
	maxGreeting     = 1 << 20
	// sourceGreetings is the connections from one address that have yet to show a certificate.
	sourceGreetings = 1024
	// Thousands of moms may connect at one moment. Done all at once, their handshakes would
	// starve all else in the server, the renewal of the leader's lease included.
	handshakesAtOnce = 8
)

// Handlers take a connection once it is known whose it is, and what for.
type Handlers struct {
	// Session serves a mom's standing connection, and returns why it ended.
	Session func(*x509.Certificate, *link.Conn) error
	// Stream serves a stream until it ends.
	Stream func(host string, stream link.Stream, conn *link.Conn)
	// Join answers a bare node, whose certificate is that of a join secret.
	Join func(*x509.Certificate, link.Join, *link.Conn)
	// Call takes over a user's call that a mom relays. A refusal of the host goes to the user, as the call's answer.
	Call func(conn net.Conn, user account.User, host string, refused error)
}

// Gateway accepts the moms' connections.
type Gateway struct {
	tls      *tls.Config
	view     func() *state.View
	handlers Handlers
	log      zerolog.Logger

	greetings  throttle.Connections
	handshakes *semaphore.Weighted
}

// New is a gateway for the hosts that the authority has certified and the view has enrolled.
func New(authority pki.Authority, view func() *state.View, handlers Handlers, log zerolog.Logger) (*Gateway, error) {
	secure, err := authority.ServerConfig(time.Now())
	if err != nil {
		return nil, err
	}
	return &Gateway{tls: secure, view: view, handlers: handlers, log: log, handshakes: semaphore.NewWeighted(handshakesAtOnce)}, nil
}

// Serve returns once ctx has ended and every handler has returned.
func (g *Gateway) Serve(ctx context.Context, l net.Listener) {
	var conns sync.WaitGroup
	defer conns.Wait()
	socket.Serve(ctx, l, g.log, func(conn net.Conn) {
		conns.Go(func() {
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			if serve := g.greet(conn); serve != nil {
				serve()
			}
		})
	})
}

// greet finds out who a connection is from and what it is for, and returns what serves it, or nil if it is closed.
// Without this function's frame below it, a session's stack takes 8 kB instead of 16.
func (g *Gateway) greet(tcp net.Conn) (serve func()) {
	paced := &pacedConn{Conn: tcp, turns: g.handshakes}
	raw := tls.Server(paced, g.tls)
	conn := link.NewConn(raw)
	greeting, err := g.readGreeting(conn)
	paced.finish()
	if err != nil {
		if !errors.Is(err, io.EOF) { // a mom that looks for the leader hangs up once it has found it
			g.log.Warn().Err(err).Stringer("from", conn.RemoteAddr()).Msg("connection refused")
		}
		conn.Close()
		return nil
	}
	certificate := raw.ConnectionState().PeerCertificates[0]
	if greeting.Join != nil {
		return func() {
			defer conn.Close()
			g.handlers.Join(certificate, *greeting.Join, conn)
		}
	}
	host := certificate.Subject.CommonName
	refused := g.admit(certificate, greeting)
	if refused != nil {
		g.log.Warn().Err(refused).Str("host", host).Stringer("from", conn.RemoteAddr()).Msg("connection refused")
	}
	switch {
	case greeting.Relay != nil:
		_ = conn.SetDeadline(time.Time{})
		return func() { g.handlers.Call(conn, *greeting.Relay, host, refused) }
	case refused != nil:
		_ = link.Send(conn, link.Welcome{Version: link.Version, Refusal: codes.Answer(refused)}) // it is refused either way
		conn.Close()
		return nil
	case greeting.Session:
		return func() {
			defer conn.Close()
			err := g.handlers.Session(certificate, conn)
			g.log.Info().Str("host", host).AnErr("cause", err).Msg("mom disconnected")
		}
	}
	_ = conn.SetDeadline(time.Time{})
	return func() {
		defer conn.Close()
		g.handlers.Stream(host, *greeting.Stream, conn)
	}
}

func (g *Gateway) readGreeting(conn *link.Conn) (greeting link.Greeting, err error) {
	source, _, _ := net.SplitHostPort(conn.RemoteAddr().String()) // a TCP address always splits
	greeted, ok := g.greetings.Add(source, sourceGreetings)
	if !ok {
		return link.Greeting{}, fmt.Errorf("%d connections from there have yet to greet", sourceGreetings)
	}
	defer greeted()
	_ = conn.SetDeadline(time.Now().Add(greetingTimeout)) // fails only if closed, as does the read
	// The handshake needs a deep stack, which a session should not keep.
	var handshake errgroup.Group
	handshake.Go(func() (err error) {
		greeting, err = link.Receive[link.Greeting](conn, maxGreeting)
		return err
	})
	err = handshake.Wait()
	return greeting, err
}

func (g *Gateway) admit(certificate *x509.Certificate, greeting link.Greeting) error {
	switch {
	case greeting.Version < link.Oldest || greeting.Version > link.Version:
		return refusal.Errorf(refusal.InvalidRequest, "the mom speaks protocol version %d, and the server version %d (the oldest it accepts is %d)",
			greeting.Version, link.Version, link.Oldest)
	case !greeting.Session && greeting.Relay == nil && greeting.Stream == nil:
		return refusal.Errorf(refusal.InvalidRequest, "the connection has no purpose that this server knows")
	}
	key := pki.Fingerprint(certificate.RawSubjectPublicKeyInfo)
	return g.view().Admits(certificate.Subject.CommonName, key)
}
