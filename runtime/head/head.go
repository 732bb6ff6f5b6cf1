// Package head is the server's entry points: Run, and the restore and repair of a stopped server.
// It only wires together the packages under internal, which do the work.
package head

import (
	"context"
	"errors"
	"net"
	"os"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/head/internal/config"
	"github.com/torsion-hpc/torsion/runtime/head/internal/standby"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
)

// Options says where a server keeps its state and how it is reached.
type Options struct {
	StateDir string
	// Etcd, if it has endpoints, holds the state instead of a file in StateDir.
	Etcd   Etcd
	Member Member
	Socket string
	// Listen is the address for moms; empty is the configuration's port on every interface.
	Listen string
	// Listener, if set, is used instead. Held by torsion local, it keeps its port while the server restarts.
	Listener net.Listener
	// Host is this machine's declared name.
	Host string
	Log  zerolog.Logger
	// Ready is called once the server answers.
	Ready func()
	// Alive is called every few seconds for as long as the state machine takes inputs.
	Alive func()
	// Users are known by name besides those of this host. They are for tests.
	Users map[string]account.User
	ConfigOptions
	Mode
}

// Etcd says how to reach etcd.
type Etcd = store.EtcdOptions

// ConfigOptions gives the server its folder of files, and the CUE loader and the watcher, which it may not import.
type ConfigOptions = config.Options

// Mode is the ways in which a server may differ from that of a real cluster, whose Mode is zero.
type Mode struct {
	// OneMachine puts every node on the server's machine. The server's and submit hosts have no moms, and tasks are started from there.
	OneMachine bool
	// RootIsOrdinary lets root submit jobs, and gives it no role for being root.
	RootIsOrdinary bool
	// OnlyOwnUser refuses the jobs of all but the user who started the server.
	OnlyOwnUser bool
	// NoMail sends none, whatever the configuration says.
	NoMail bool
	// NoBackupCommand copies no backup away, since the files may be those of a real cluster.
	NoBackupCommand bool
	// WorkingCopy says that the configuration's folder is somebody's own: it is read, but never rewritten or made private.
	WorkingCopy bool
	// IgnoreDaemonSettings lets an edit of the folder change the store, port and hosts, since nothing is set up from them.
	IgnoreDaemonSettings bool
	// DashboardOnLoopback keeps the dashboard to this machine.
	DashboardOnLoopback bool
	// DashboardShowsAllJobs shows them even where server.queryOtherJobs is off.
	DashboardShowsAllJobs bool
	// ReportLocal sets "local" in the API's status.
	ReportLocal bool
}

// ErrShutDown is Run's result after qterm.
var ErrShutDown = errors.New("shut down on request")

// Run serves until ctx ends or a manager shuts the server down.
func Run(ctx context.Context, o Options) error {
	defer tuneRuntime()()
	if err := os.MkdirAll(o.StateDir, 0o700); err != nil {
		return err
	}
	etcd, err := placeState(ctx, o)
	if err != nil {
		return err
	}
	o.Etcd = etcd
	dir := statedir.Dir(o.StateDir)
	if o.Etcd.Used() {
		server := standby.Server{Etcd: o.Etcd, Host: o.Host, StateDir: dir, ConfigFolder: o.Folder, Log: o.Log, Ready: o.Ready, Alive: o.Alive}
		return server.Run(ctx, func(term context.Context, db store.Store) error {
			return lead(term, o, db, o.Etcd.Where())
		})
	}
	db, err := dir.OpenStore()
	if err != nil {
		return err
	}
	defer db.Close()
	return lead(ctx, o, db, dir.Store())
}
