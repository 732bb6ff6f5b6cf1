package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/joboutput"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/head/internal/throttle"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	followEvery = 500 * time.Millisecond
	// maxConnections leaves the server's file descriptors to its moms.
	maxConnections = 2048
	// quietTimeout is how long a connection may be held without a request.
	quietTimeout   = 10 * time.Second
	requestTimeout = 30 * time.Second
	// faultsPerMinute bounds what the log says of connections that fail.
	faultsPerMinute = 10
)

// Listener serves the site wherever web.listen says, and follows changes of it. No fault of it stops the server.
type Listener struct {
	View  func() *state.View
	Store store.Store
	// Write commits a sample of the utilisation.
	Write func(...store.Group) error
	// Guard puts the gate before the site, for a listener with that address.
	Guard func(site *Site, own *url.URL) http.Handler
	// Host names this machine in the site's address.
	Host string
	// LoopbackOnly keeps the site to this machine, whatever web.listen says.
	LoopbackOnly bool
	// ShowAllJobs, Backups, Dial and ClientOf are the Site's.
	ShowAllJobs bool
	Backups     func() *api.BackupStatus
	Dial        joboutput.Dialer
	ClientOf    func(access.Caller) *api.Client
	Log         zerolog.Logger

	mu       sync.Mutex
	site     *Site
	settings spec.Web
	own      *url.URL
	status   *api.WebStatus // nil while it is off
	stop     func()         // nil unless it listens
	closed   bool
}

// Run serves, and samples the utilisation, until ctx ends.
func (l *Listener) Run(ctx context.Context) {
	defer l.close()
	var sampled time.Time
	tick := time.Tick(followEvery)
	for {
		if l.Update() != nil && time.Since(sampled) >= SampleEvery {
			sampled = time.Now()
			err := l.site.Sample(func(sample store.Group) error { return l.Write(sample) })
			if err != nil && ctx.Err() == nil {
				l.Log.Error().Err(err).Msg("cannot store the history of utilisation")
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

// Settings is the configuration's web block, as far as it holds for this server.
func (l *Listener) Settings() spec.Web {
	settings := l.View().Settings.Spec.Web
	if !l.LoopbackOnly || settings.URL == "" {
		return settings
	}
	public, err := url.Parse(settings.URL)
	if err != nil || !spec.IsLoopback(public.Hostname()) {
		settings.URL = "" // it is the real cluster's
	}
	return settings
}

// Update brings the listener into line with the configuration, or tries again to, and says how it stands: nil if it is off.
func (l *Listener) Update() *api.WebStatus {
	l.mu.Lock()
	defer l.mu.Unlock()
	wanted := l.Settings()
	if l.closed {
		return l.status
	}
	if l.stop != nil && wanted.Listen == l.settings.Listen && reflect.DeepEqual(wanted.TLS, l.settings.TLS) {
		l.status = &api.WebStatus{URL: wanted.Address(l.own).String()}
		return l.status
	}
	l.stopListening()
	before := l.status
	l.settings = wanted
	l.status = nil
	if wanted.Listen == "" {
		return nil
	}
	if l.site == nil {
		l.site = NewSite(l.View, l.Store, l.Log)
		l.site.ShowAllJobs = l.ShowAllJobs
		l.site.Backups = l.Backups
		l.site.Dial = l.Dial
		l.site.ClientOf = l.ClientOf
	}
	if err := l.listen(wanted); err != nil {
		l.status = &api.WebStatus{Error: err.Error()}
		if before == nil || *before != *l.status {
			l.Log.Error().Err(err).Msg("cannot serve the dashboard; trying until it works")
		}
		return l.status
	}
	l.status = &api.WebStatus{URL: wanted.Address(l.own).String()}
	l.Log.Info().Stringer("url", l.own).Msg("dashboard is up")
	return l.status
}

func (l *Listener) stopListening() {
	if l.stop != nil {
		l.stop()
		l.stop = nil
	}
}

func (l *Listener) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopListening()
	l.closed = true
}

func (l *Listener) listen(settings spec.Web) error {
	host, port, err := net.SplitHostPort(settings.Listen)
	if err != nil {
		return err
	}
	if l.LoopbackOnly && !net.ParseIP(host).IsLoopback() {
		host = "127.0.0.1"
	}
	secure, err := tlsConfig(settings)
	if err != nil {
		return fmt.Errorf("web.tls: %w", err)
	}
	conns, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return fmt.Errorf("web.listen: %w", err)
	}
	conns = throttle.NewPort(conns, maxConnections)
	scheme := "http"
	if secure != nil {
		scheme = "https"
		conns = tls.NewListener(conns, secure)
	}
	if net.ParseIP(host).IsUnspecified() {
		host = ""
	}
	_, port, _ = net.SplitHostPort(conns.Addr().String()) // a listener's address has one
	l.own = &url.URL{Scheme: scheme, Host: net.JoinHostPort(cmp.Or(host, l.Host), port), Path: "/"}
	// Anybody can fail a handshake, and must not crowd the server's other lines out of the journal.
	faults := l.Log.With().Str("part", "dashboard").Logger().Sample(&zerolog.BurstSampler{Burst: faultsPerMinute, Period: time.Minute})
	server := &http.Server{
		Handler: l.Guard(l.site, l.own), ConnContext: throttle.ConnContext, MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: quietTimeout, IdleTimeout: quietTimeout, ReadTimeout: requestTimeout, WriteTimeout: requestTimeout,
		ErrorLog: log.New(faults, "", 0),
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(conns) }) // ends with Close
	l.stop = func() {
		_ = server.Close()
		serving.Wait()
	}
	return nil
}

// tlsConfig is nil for plain HTTP.
func tlsConfig(settings spec.Web) (*tls.Config, error) {
	if settings.TLS == nil {
		return nil, nil
	}
	// Read at each handshake, so that a renewal needs no reload.
	read := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(settings.TLS.CertFile, settings.TLS.KeyFile)
		return &pair, err
	}
	if _, err := read(nil); err != nil {
		return nil, err
	}
	return &tls.Config{GetCertificate: read}, nil
}
