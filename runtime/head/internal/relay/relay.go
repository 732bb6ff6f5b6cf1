// Package relay carries streams of output, terminals, tasks and files. Nothing connects to a mom, so the server has it call back, and joins the two ends.
package relay

import (
	"context"
	"crypto/rand"
	"net"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/codes"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sessions"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
)

// dialBackTimeout is how long a mom has to answer an Open. It is less than a caller waits for the server.
const dialBackTimeout = 25 * time.Second

const maxWelcome = 1 << 20

// Relay joins a caller to a connection that a mom has opened on request.
type Relay struct {
	Sessions *sessions.Sessions
	View     func() *state.View
	Log      zerolog.Logger

	mu       sync.Mutex
	expected map[string]expectation // by token
}

type expectation struct {
	host    string
	arrived chan<- *farEnd
}

// farEnd is a mom's connection, lent out until it is closed.
type farEnd struct {
	*link.Conn
	release func()
}

func (f *farEnd) Close() error {
	defer f.release()
	return f.Conn.Close()
}

// Serve serves a connection from an admitted host, which is closed when it returns.
func (r *Relay) Serve(host string, stream link.Stream, conn *link.Conn) {
	if stream.Files == nil {
		r.answer(host, stream.Token, conn)
		return
	}
	far, err := r.openFiles(host, *stream.Files)
	refused := codes.Answer(err)
	err = link.Send(conn, link.Welcome{Version: link.Version, Refusal: refused})
	switch {
	case refused != nil && refused.Code == api.Unauthorized:
		r.Log.Warn().Err(refused).Str("host", host).Msg("stream refused")
	case refused == nil && err != nil:
		far.Close()
	case refused == nil:
		link.Splice(conn, far)
	}
}

// Dial has a host's mom open a connection for the purpose. Its errors are refusals, the relay's own or the mom's.
func (r *Relay) Dial(caller context.Context, host string, open link.Open) (net.Conn, error) {
	sess := r.Sessions.Current(host)
	if sess == nil {
		return nil, refusal.Errorf(refusal.Busy, "the mom of %s is not connected", host)
	}
	open.Token = rand.Text()
	arrived := r.expect(host, open.Token)
	sess.Send(link.Order{Open: &open})
	ctx, cancel := context.WithTimeout(caller, dialBackTimeout)
	defer cancel()
	for check := time.Tick(time.Second); ctx.Err() == nil && r.Sessions.Current(host) == sess; {
		select {
		case far := <-arrived:
			return welcomed(caller, far, host)
		case <-ctx.Done():
		case <-check:
		}
	}
	_, unanswered := r.take(host, open.Token)
	if !unanswered {
		return welcomed(caller, <-arrived, host)
	}
	return nil, refusal.Errorf(refusal.Busy, "the mom of %s does not answer", host)
}

func welcomed(ctx context.Context, far *farEnd, host string) (net.Conn, error) {
	stop := context.AfterFunc(ctx, func() { far.Close() })
	defer stop()
	_ = far.SetReadDeadline(time.Now().Add(dialBackTimeout)) // the read reports a closed connection
	w, err := link.Receive[link.Welcome](far.Conn, maxWelcome)
	if err != nil {
		far.Close()
		return nil, refusal.Errorf(refusal.Busy, "the mom of %s hung up: %v", host, err)
	}
	if w.Refusal != nil {
		far.Close()
		return nil, w.Refusal
	}
	_ = far.SetReadDeadline(time.Time{})
	return far, nil
}

func (r *Relay) expect(host, token string) <-chan *farEnd {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.expected == nil {
		r.expected = map[string]expectation{}
	}
	arrived := make(chan *farEnd, 1)
	r.expected[token] = expectation{host, arrived}
	return arrived
}

// take uses up a token, which only the host that was asked can.
func (r *Relay) take(host, token string) (e expectation, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, ok = r.expected[token]
	if !ok || e.host != host {
		return e, false
	}
	delete(r.expected, token)
	return e, true
}

func (r *Relay) answer(host, token string, conn *link.Conn) {
	e, ok := r.take(host, token)
	if !ok {
		return
	}
	done := make(chan struct{})
	e.arrived <- &farEnd{conn, sync.OnceFunc(func() { close(done) })}
	<-done
}
