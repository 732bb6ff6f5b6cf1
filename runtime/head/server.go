// Package head runs the state machine: it gives it a store, a clock, the API's
// socket and the moms' connections, and carries out its effects after each commit.
package head

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/torsion-hpc/torsion/runtime/head/internal/accounting"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
)

// Options says where a server keeps its state and how it is reached.
type Options struct {
	StateDir string
	// Etcd, if it has endpoints, holds the state instead of a file in StateDir.
	Etcd   Etcd
	Socket string
	// Listen is the address for moms; empty is the configuration's port on every interface.
	Listen string
	// Listener, if set, is used instead. Held by torsion local, it keeps its port while the server restarts.
	Listener net.Listener
	// Host is this machine's declared name.
	Host  string
	Local bool
	Log   zerolog.Logger
	// Ready is called once the server answers.
	Ready func()
	// Alive is called every few seconds for as long as the state machine turns.
	Alive func()
	ConfigOptions
}

type server struct {
	Options
	store    store.Store
	identity identity
	started  time.Time
	// TookOver is whether the store was last served by another host, or has been restored.
	TookOver bool
	users    account.Directory
	books    *accounting.Files
	shutdown context.CancelCauseFunc

	view    atomic.Pointer[state.View]
	inputs  chan input
	stopped chan struct{} // closed when the loop has ended
	failing bool          // the last commit failed

	throttle             throttle
	unread               unread
	callers, greetings   census
	handshakes, payloads gate
	sessions             sessions
	endings              endings
	configs              configs
	streams              streams
	mailer               mailer
	dashboard            dashboard
}

// Etcd says how to reach etcd.
type Etcd store.EtcdOptions

func (e Etcd) used() bool { return len(e.Endpoints) > 0 }

func (o Options) storeName() string {
	if o.Etcd.used() {
		return "etcd, under " + o.Etcd.Prefix + ","
	}
	return filepath.Join(o.StateDir, storeFile)
}

// ErrShutDown is Run's result after qterm.
var ErrShutDown = errors.New("shut down on request")

// Run serves until ctx ends or a manager shuts the server down.
func Run(ctx context.Context, o Options) error {
	defer tuneRuntime()()
	if err := os.MkdirAll(o.StateDir, 0o700); err != nil {
		return err
	}
	if o.Etcd.used() {
		return runOnEtcd(ctx, o)
	}
	_, served := os.Stat(filepath.Join(o.StateDir, markerFile))
	if info, err := os.Stat(o.storeName()); served == nil && (err != nil || info.Size() == 0) {
		return fmt.Errorf("%s is missing or empty, but this server has had a cluster's state. "+wayOut, o.storeName(), o.StateDir)
	}
	db, err := store.Open(o.storeName())
	if err != nil {
		return withWayOut(err, o.StateDir)
	}
	defer db.Close()
	return lead(ctx, o, db)
}

// lead serves from a store that is this server's alone.
func lead(ctx context.Context, o Options, records store.Store) error {
	s := &server{
		Options: o, store: records, started: time.Now(), inputs: make(chan input, maxBatch), stopped: make(chan struct{}),
		handshakes: make(gate, handshakesAtOnce), payloads: make(gate, payloadsAtOnce),
	}
	machine, err := s.open()
	if err != nil {
		return err
	}

	ctx, s.shutdown = context.WithCancelCause(ctx)
	defer s.shutdown(nil)
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return s.loop(ctx, machine) })
	tasks.Go(func() error { return s.serve(ctx, tasks) })
	if err := tasks.Wait(); !errors.Is(context.Cause(ctx), ErrShutDown) {
		return err
	}
	// Without the socket's file, clients know that this is no restart to wait for.
	return errors.Join(ErrShutDown, os.Remove(o.Socket))
}

func (s *server) open() (machine *state.State, err error) {
	if err := s.beginEpoch(); err != nil {
		return nil, err
	}
	if s.books, err = openBooks(s.store, s.Options); err == nil {
		machine, err = s.load()
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.storeName(), err)
	}
	return machine, nil
}

func (s *server) load() (*state.State, error) {
	return state.Load(s.store, state.Site{Host: s.Host, Local: s.Local, Epoch: s.identity.Epoch}, time.Now())
}

// serve brings a configuration into force, then opens the doors.
func (s *server) serve(ctx context.Context, tasks *errgroup.Group) error {
	if err := s.do(func(*state.State) error { return nil }); err != nil { // publishes the first view
		return err
	}
	if err := s.startConfig(ctx, tasks); err != nil {
		return err
	}
	if s.TookOver {
		if err := s.settleIn(); err != nil {
			return err
		}
	}
	calls, err := s.serveAPI(ctx, tasks)
	if err != nil {
		return err
	}
	address, err := s.serveMoms(ctx, tasks, calls)
	if err != nil {
		return err
	}
	tasks.Go(func() error { return s.keepHouse(ctx) })
	tasks.Go(func() error { return s.sendMail(ctx) })
	tasks.Go(func() error { return s.serveWeb(ctx) })
	v := s.view.Load()
	s.Log.Info().Str("name", v.Name()).Int64("revision", v.Settings.Revision).Str("listen", address).Msg("server is up")
	s.Ready()
	return nil
}
