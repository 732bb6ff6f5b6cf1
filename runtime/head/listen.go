package head

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/codes"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
	"github.com/torsion-hpc/torsion/runtime/internal/socket"
)

const (
	greetingTimeout = 30 * time.Second
	maxGreeting     = 1 << 20
)

// serveMoms accepts the moms' connections, and returns the address that it listens on.
func (s *server) serveMoms(ctx context.Context, tasks *errgroup.Group, calls *callQueue) (string, error) {
	config, err := s.identity.Authority.ServerConfig(time.Now())
	if err != nil {
		return "", err
	}
	l := s.Listener
	if l == nil {
		if l, err = net.Listen("tcp", cmp.Or(s.Listen, fmt.Sprint(":", s.view.Load().Settings.Spec.Server.Port))); err != nil {
			return "", fmt.Errorf("listen for moms: %w", err)
		}
	}
	tasks.Go(func() error {
		var conns sync.WaitGroup
		defer conns.Wait()
		socket.Serve(ctx, l, s.Log, func(conn net.Conn) {
			conns.Go(func() {
				defer context.AfterFunc(ctx, func() { conn.Close() })()
				s.greet(conn, config, calls)
			})
		})
		return nil
	})
	return l.Addr().String(), nil
}

// greet finds out who a connection is from and what it is for, and hands it over.
func (s *server) greet(tcp net.Conn, config *tls.Config, calls *callQueue) {
	paced := &pacedConn{Conn: tcp, gate: s.handshakes}
	raw := tls.Server(paced, config)
	conn := link.NewConn(raw)
	greeting, err := s.readGreeting(conn)
	paced.finish()
	if err != nil {
		if !errors.Is(err, io.EOF) { // a mom that looks for the leader hangs up once it has found it
			s.Log.Warn().Err(err).Stringer("from", conn.RemoteAddr()).Msg("connection refused")
		}
		conn.Close()
		return
	}
	certificate := raw.ConnectionState().PeerCertificates[0]
	host, refusal := certificate.Subject.CommonName, s.admit(certificate, greeting)
	if refusal != nil {
		s.Log.Warn().Err(refusal).Str("host", host).Stringer("from", conn.RemoteAddr()).Msg("connection refused")
	}
	if greeting.Relay != nil { // its refusal goes to the user, as an answer of the API
		_ = conn.SetDeadline(time.Time{})
		s.offer(calls, conn, greeting.Relay.Name, s.relayed(*greeting.Relay, host, refusal))
		return
	}
	defer conn.Close()
	switch {
	case refusal != nil:
		_ = link.Send(conn, link.Welcome{Version: link.Version, Refusal: refusal}) // it is refused either way
	case greeting.Session:
		err := s.runSession(certificate, conn)
		s.Log.Info().Str("host", host).AnErr("cause", err).Msg("mom disconnected")
	default:
		_ = conn.SetDeadline(time.Time{})
		s.serveStream(host, *greeting.Stream, conn)
	}
}

func (s *server) readGreeting(conn *link.Conn) (greeting link.Greeting, err error) {
	source, _, _ := net.SplitHostPort(conn.RemoteAddr().String()) // a TCP address always splits
	greeted, ok := s.greetings.join(source, sourceGreetings)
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

func (s *server) admit(certificate *x509.Certificate, g link.Greeting) *api.Error {
	switch {
	case g.Version < link.Oldest || g.Version > link.Version:
		return api.Errorf(api.InvalidRequest, "the mom speaks protocol version %d, and the server version %d (the oldest it accepts is %d)",
			g.Version, link.Version, link.Oldest)
	case !g.Session && g.Relay == nil && g.Stream == nil:
		return api.Errorf(api.InvalidRequest, "the connection has no purpose that this server knows")
	}
	key := pki.Fingerprint(certificate.RawSubjectPublicKeyInfo)
	return codes.Answer(s.view.Load().Admits(certificate.Subject.CommonName, key))
}
