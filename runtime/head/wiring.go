package head

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/torsion-hpc/torsion/runtime/head/internal/accounting"
	"github.com/torsion-hpc/torsion/runtime/head/internal/autobackup"
	"github.com/torsion-hpc/torsion/runtime/head/internal/backup"
	"github.com/torsion-hpc/torsion/runtime/head/internal/config"
	"github.com/torsion-hpc/torsion/runtime/head/internal/credentials"
	"github.com/torsion-hpc/torsion/runtime/head/internal/feed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/gateway"
	"github.com/torsion-hpc/torsion/runtime/head/internal/httpapi"
	"github.com/torsion-hpc/torsion/runtime/head/internal/identity"
	"github.com/torsion-hpc/torsion/runtime/head/internal/interactive"
	"github.com/torsion-hpc/torsion/runtime/head/internal/joining"
	"github.com/torsion-hpc/torsion/runtime/head/internal/login"
	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/power"
	"github.com/torsion-hpc/torsion/runtime/head/internal/relay"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sessions"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/head/internal/switches"
	"github.com/torsion-hpc/torsion/runtime/head/internal/upkeep"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/release"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// parts is what both the loop's effects and the services are made from. No other package sees it.
type parts struct {
	store      store.Store
	identity   identity.Identity
	loop       *loop.Loop
	accounting *accounting.Files
	sessions   *sessions.Sessions
	endings    *httpapi.Endings
	feed       feed.Feed
	config     *config.Keeper
	mail       *mailer // nil if none is sent
	switches   *switches.Runner
	started    time.Time
}

// lead serves from a store that is this server's alone. where names the store in errors.
func lead(ctx context.Context, o Options, db store.Store, where string) error {
	p, err := open(o, db, where)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	tasks, ctx := errgroup.WithContext(ctx)
	defer p.switches.Wait()
	tasks.Go(func() error { return p.loop.Run(ctx, p.effects(ctx, o.Log)) })
	tasks.Go(func() error {
		if err := p.configure(ctx, tasks, o); err != nil {
			return err
		}
		return p.serve(ctx, tasks, o, func() { stop(ErrShutDown) })
	})
	err = tasks.Wait()
	if !errors.Is(context.Cause(ctx), ErrShutDown) {
		return err
	}
	// Without the socket's file, clients know that this is no restart to wait for.
	return errors.Join(ErrShutDown, os.Remove(o.Socket))
}

func open(o Options, db store.Store, where string) (*parts, error) {
	p := &parts{store: db, endings: new(httpapi.Endings), started: time.Now()}
	dir := statedir.Dir(o.StateDir)
	var err error
	p.identity, err = identity.BeginEpoch(db, dir, where, o.Host)
	if err != nil {
		return nil, err
	}
	p.accounting, err = upkeep.OpenAccounting(db, dir, o.Host)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", where, err)
	}
	site := state.Site{Host: o.Host, Epoch: p.identity.Epoch, OneMachine: o.OneMachine, RootIsOrdinary: o.RootIsOrdinary, NoMail: o.NoMail}
	site.ChangesWanted = &p.feed.Wanted
	p.loop, err = loop.Load(db, site, o.Log)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", where, err)
	}
	p.sessions = sessions.New(p.loop, db, p.identity, o.Log)
	p.config = &config.Keeper{
		Options: o.ConfigOptions, Loop: p.loop, Store: db, Host: o.Host, Log: o.Log,
		WorkingCopy: o.WorkingCopy, IgnoreDaemonSettings: o.IgnoreDaemonSettings,
	}
	switched := func(s power.Switch, failure string) { p.loop.Post(func(m *state.State) { m.Switched(s, failure) }) }
	p.switches = switches.New(o.StateDir, switched, o.Log)
	if !o.NoMail {
		p.mail = newMailer(p.loop, db, o.Host, o.Log)
	}
	return p, nil
}

// effects is what follows each commit.
func (p *parts) effects(ctx context.Context, log zerolog.Logger) loop.Effects {
	committed := func(batch state.Batch) {
		if len(batch.Accounting) > 0 {
			if err := p.accounting.Append(batch.Accounting); err != nil {
				log.Error().Err(err).Msg("cannot write the accounting file; the records are kept")
			}
		}
		p.endings.Announce(batch.Ended)
		p.feed.Publish(batch.Changes)
		for _, s := range batch.Switches {
			p.switches.Start(ctx, s)
		}
		if p.mail != nil {
			p.mail.queue(batch.Mail)
		}
	}
	discarded := func() {
		p.sessions.DismissAll()
		p.feed.Interrupt()
	}
	decided := func(batch state.Batch) func(bool) {
		send := p.sessions.Address(batch)
		return func(stored bool) {
			send(stored)
			if stored {
				committed(batch)
			}
		}
	}
	return loop.Effects{Decided: decided, Discarded: discarded}
}

// configure returns once a configuration is in force, and goes on to follow its folder.
func (p *parts) configure(ctx context.Context, tasks *errgroup.Group, o Options) error {
	// This also publishes the first view.
	err := p.loop.Do(func(m *state.State) error {
		m.RunsVersion(release.Version)
		return nil
	})
	if err != nil {
		return err
	}
	tookOver := p.identity.Leader != o.Host
	if err := p.config.Start(tookOver); err != nil {
		return err
	}
	tasks.Go(func() error { return p.config.Follow(ctx) })
	if !tookOver {
		return nil
	}
	// Only now that the folder is this revision's: sooner, and a crash would make an edit of the old files.
	id := p.identity
	id.Leader = o.Host
	return p.loop.Write(id.Record())
}

// serve starts all that answers users and moms, and the background work.
func (p *parts) serve(ctx context.Context, tasks *errgroup.Group, o Options, shutDown func()) error {
	start := func(run func(context.Context)) {
		tasks.Go(func() error {
			run(ctx)
			return nil
		})
	}
	view := p.loop.View
	dir := statedir.Dir(o.StateDir)
	users := &account.Directory{Known: o.Users}
	readers := &statedir.Readers{Dir: dir, Log: o.Log}
	streams := &relay.Relay{Sessions: p.sessions, View: view, Log: o.Log}
	terminals := interactive.NewWatch(view(), p.loop.Post)
	backups := backup.Source{Loop: p.loop, Store: p.store, StateDir: dir, Host: o.Host}
	recent := &autobackup.Keeper{
		Dir: dir, Write: backups.Write, NoCommand: o.NoBackupCommand, Log: o.Log,
		Settings: func() spec.Backups { return view().Settings.Spec.Backups },
	}
	keys := &credentials.Keeper{Loop: p.loop, Store: p.store, FindUser: users.ByName, Log: o.Log}
	dashboard := &web.Listener{
		Backups: recent.Status, Dial: streams.Dial,
		View: view, Store: p.store, Write: p.loop.Write, Host: o.Host, Log: o.Log,
		LoopbackOnly: o.DashboardOnLoopback, ShowAllJobs: o.DashboardShowsAllJobs,
	}
	gate := &login.Gate{Settings: dashboard.Settings, Credentials: keys, ClusterID: p.identity.Store, Log: o.Log}
	dashboard.Guard = func(site *web.Site, own *url.URL) http.Handler { return gate.Guard(site, own) }

	joins := &joining.Desk{Loop: p.loop, Store: p.store, Authority: p.identity.Authority, Log: o.Log}
	jobs := &httpapi.Jobs{Loop: p.loop, Store: p.store, Users: users, Interactive: terminals, OnlyOwnUser: o.OnlyOwnUser}
	calls, err := httpapi.Listen(ctx, httpapi.Options{Socket: o.Socket, Host: o.Host, View: view, Users: users, Log: o.Log},
		jobs,
		&httpapi.Past{Store: p.store, Jobs: jobs},
		&httpapi.Listings{View: view, Store: p.store, Endings: p.endings},
		&httpapi.Streams{View: view, Store: p.store, Relay: streams, Interactive: terminals},
		&httpapi.Cluster{Loop: p.loop, Host: o.Host, Started: p.started, ReportLocal: o.ReportLocal, Dashboard: dashboard.Update, AccountingError: readers.Trouble, Backups: recent.Status},
		&httpapi.Config{Loop: p.loop, Store: p.store, Keeper: p.config},
		&httpapi.Events{Loop: p.loop, Feed: &p.feed},
		&httpapi.Absences{Loop: p.loop},
		&httpapi.Policy{Loop: p.loop},
		&httpapi.Tokens{Keys: keys, Dashboard: dashboard.Update},
		&httpapi.JoinSecrets{Desk: joins},
		&httpapi.Reports{Accounting: os.DirFS(dir.Accounting())},
		&httpapi.Audit{Loop: p.loop, Store: p.store},
		&httpapi.Admin{Loop: p.loop, Authority: p.identity.Authority, Backup: backups.Take, ShutDown: shutDown, Log: o.Log},
	)
	if err != nil {
		return err
	}
	gate.API = calls.Remote(keys)
	dashboard.ClientOf = calls.ClientOf
	start(calls.Serve)

	handlers := gateway.Handlers{Session: p.sessions.Serve, Stream: streams.Serve, Join: joins.Serve, Call: calls.AcceptRelayed}
	moms, err := gateway.New(p.identity.Authority, view, handlers, o.Log)
	if err != nil {
		return err
	}
	port := o.Listener
	if port == nil {
		port, err = net.Listen("tcp", cmp.Or(o.Listen, fmt.Sprint(":", view().Settings.Spec.Server.Port)))
		if err != nil {
			return fmt.Errorf("listen for moms: %w", err)
		}
	}
	start(func(ctx context.Context) { moms.Serve(ctx, port) })

	chores := &upkeep.Upkeep{Loop: p.loop, Store: p.store, Accounting: p.accounting, Host: o.Host, Standbys: o.Etcd.Used(), Alive: o.Alive, Log: o.Log}
	start(chores.Run)
	start(chores.PruneAudit)
	start(chores.CountServers)
	start((&upkeep.Groups{Loop: p.loop, Users: users, Log: o.Log}).Run)
	start(func(ctx context.Context) {
		upkeep.Repeat(ctx, func() { readers.Admit(ctx, view().Settings.Spec.Server.AccountingGroup) })
	})
	start(keys.Run)
	start(dashboard.Run)
	start(recent.Run)
	if p.mail != nil {
		start(p.mail.Run)
	}
	v := view()
	o.Log.Info().Str("name", v.Name()).Int64("revision", v.Settings.Revision).Stringer("listen", port.Addr()).Msg("server is up")
	o.Ready()
	return nil
}
