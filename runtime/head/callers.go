package head

import (
	"context"
	"net"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/socket"
)

// call is a connection to the API, with the means to tell whose it is.
type call struct {
	net.Conn
	identify func() (access.Caller, error)
	closed   func()
}

func (c *call) Close() error {
	c.closed()
	return c.Conn.Close()
}

// offer hands a user's connection to the API. If they have too many it is dropped, and their client tries again.
func (s *server) offer(calls *callQueue, conn net.Conn, user string, identify func() (access.Caller, error)) {
	closed, ok := s.callers.join(user, userConnections)
	if !ok {
		conn.Close()
		return
	}
	calls.add(&call{conn, identify, closed})
}

type callKey struct{}

// serveAPI answers calls on the socket, and those that are added to the queue it returns.
func (s *server) serveAPI(ctx context.Context, tasks *errgroup.Group) (*callQueue, error) {
	l, err := socket.Listen(s.Socket)
	if err != nil {
		return nil, err
	}
	calls := &callQueue{Listener: l, done: ctx.Done(), calls: make(chan *call)}
	tasks.Go(func() error {
		socket.Serve(ctx, l, s.Log, func(conn net.Conn) {
			go func() { // a lookup in LDAP can take its time
				user, err := s.users.Peer(conn.(*net.UnixConn))
				s.offer(calls, conn, user.Name, s.direct(user, err))
			}()
		})
		return nil
	})
	web := &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: greetingTimeout,
		IdleTimeout:       greetingTimeout,
		MaxHeaderBytes:    64 << 10,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnContext:       func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, callKey{}, c) },
	}
	tasks.Go(func() error {
		_ = web.Serve(calls) // ends with ctx
		// Answers under way, qterm's among them, get a moment to go out.
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = web.Shutdown(grace)
		_ = web.Close()
		return nil
	})
	return calls, nil
}

// direct identifies a caller on the server's own socket.
func (s *server) direct(user account.User, unknown error) func() (access.Caller, error) {
	return func() (access.Caller, error) {
		if unknown != nil {
			return access.Caller{}, api.Errorf(api.BadUser, "%v", unknown)
		}
		c, err := query.Identify(s.view.Load(), user, s.Host)
		if int(user.UID) == os.Geteuid() { // who could as well edit the store
			c.Role = access.Root
		}
		return c, err
	}
}

// relayed identifies a caller whom a host's mom vouches for.
func (s *server) relayed(user account.User, host string, refusal *api.Error) func() (access.Caller, error) {
	return func() (access.Caller, error) {
		if refusal != nil {
			return access.Caller{}, refusal
		}
		return query.Identify(s.view.Load(), user, host)
	}
}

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
