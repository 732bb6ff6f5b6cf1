// Package httpapi is the server's side of /v1: who calls, and the routes. The routes come in
// groups (Jobs, Listings, Streams and so on), each of which names the few things that it needs.
package httpapi

import (
	"context"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/throttle"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/socket"
)

const (
	// userConnections allows for a task or a blocking qsub on each of thousands of slots.
	userConnections = 10_000
	// forgetEvery is how often the throttle forgets the users who are idle.
	forgetEvery = 3 * time.Second
)

// Options is what a Server needs to tell who calls.
type Options struct {
	// Socket is the path for the commands of this host.
	Socket string
	// Host is this machine's declared name.
	Host  string
	View  func() *state.View
	Users *account.Directory
	Log   zerolog.Logger
}

// Server answers the calls on its socket, and those that moms relay.
type Server struct {
	Options
	router      *router
	calls       *callQueue
	connections throttle.Connections
	trunkShares sync.Map // of *trunk.Share, by user
}

// Listen makes the socket. Serve must follow, with the same ctx.
func Listen(ctx context.Context, o Options, groups ...Routes) (*Server, error) {
	l, err := socket.Listen(o.Socket)
	if err != nil {
		return nil, err
	}
	if err := socket.LeaveName(o.Socket, o.View().Name()); err != nil {
		o.Log.Warn().Err(err).Msg("cannot leave the server's name for the commands")
	}
	s := &Server{
		Options: o, router: newRouter(o.View, o.Log, groups...),
		calls: &callQueue{Listener: l, done: ctx.Done(), calls: make(chan *call)},
	}
	rawRoute(s.router, socketOnly("POST /v1/trunk"), s.serveTrunk)
	return s, nil
}

// Serve answers calls until ctx ends.
func (s *Server) Serve(ctx context.Context) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	tasks.Go(func() {
		socket.Serve(ctx, s.calls.Listener, s.Log, func(conn net.Conn) {
			go s.acceptDirect(conn.(*net.UnixConn)) // a lookup in LDAP can take its time
		})
	})
	tasks.Go(func() { s.forgetIdleUsers(ctx) })
	server := &http.Server{
		Handler:           s.router,
		ReadHeaderTimeout: requestTimeout,
		IdleTimeout:       requestTimeout,
		MaxHeaderBytes:    64 << 10,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnContext:       func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, callKey{}, c) },
	}
	_ = server.Serve(s.calls) // ends with ctx
	// Answers under way, qterm's among them, get a moment to go out.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = server.Shutdown(grace)
	_ = server.Close()
}

func (s *Server) forgetIdleUsers(ctx context.Context) {
	tick := time.Tick(forgetEvery)
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			s.router.throttle.ForgetIdle()
		}
	}
}

// acceptDirect takes a call on the server's own socket, where the kernel says who calls.
func (s *Server) acceptDirect(conn *net.UnixConn) {
	user, unknown := s.Users.Peer(conn)
	s.accept(conn, user.Name, func() (access.Caller, error) {
		if unknown != nil {
			return access.Caller{}, api.Errorf(api.BadUser, "%v", unknown)
		}
		c, err := query.Identify(s.View(), user, s.Host)
		if int(user.UID) == os.Geteuid() { // who could as well edit the store
			c.Role = access.Root
		}
		return c, err
	})
}

// AcceptRelayed takes the call of a user whom a host's mom vouches for. If that host was refused, the call is told why.
func (s *Server) AcceptRelayed(conn net.Conn, user account.User, host string, refused error) {
	s.accept(conn, user.Name, func() (access.Caller, error) {
		if refused != nil {
			return access.Caller{}, refused
		}
		return query.Identify(s.View(), user, host)
	})
}

// accept drops the connection of a user who has too many, and their client tries again.
func (s *Server) accept(conn net.Conn, user string, identify func() (access.Caller, error)) {
	closed, ok := s.connections.Add(user, userConnections)
	if !ok {
		conn.Close()
		return
	}
	s.calls.add(&call{conn, identify, closed})
}
