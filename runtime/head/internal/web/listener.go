package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log"
	"net"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/net/netutil"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/login"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	followEvery = 500 * time.Millisecond
	// maxConnections leaves the server's file descriptors to its moms.
	maxConnections = 512
	requestTimeout = 30 * time.Second
)

// Listener serves the site wherever web.listen says, and follows changes of it. No fault of it stops the server.
type Listener struct {
	View  func() *state.View
	Store store.Store
	// Write commits a sample of the utilisation.
	Write func(...store.Group) error
	// Host names this machine in the site's address.
	Host string
	// LoopbackOnly keeps the site to this machine, whatever web.listen says.
	LoopbackOnly bool
	// ShowAllJobs and Backups are the Site's.
	ShowAllJobs bool
	Backups     func() *api.BackupStatus
	Log         zerolog.Logger

	mu       sync.Mutex
	site     *Site
	settings spec.Web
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

// Update brings the listener into line with the configuration, or tries again to, and says how it stands: nil if it is off.
func (l *Listener) Update() *api.WebStatus {
	l.mu.Lock()
	defer l.mu.Unlock()
	wanted := l.View().Settings.Spec.Web
	if l.closed || l.stop != nil && reflect.DeepEqual(wanted, l.settings) {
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
	}
	url, err := l.listen(wanted)
	if err != nil {
		l.status = &api.WebStatus{Error: err.Error()}
		if before == nil || *before != *l.status {
			l.Log.Error().Err(err).Msg("cannot serve the dashboard; trying until it works")
		}
		return l.status
	}
	l.status = &api.WebStatus{URL: url}
	l.Log.Info().Str("url", url).Msg("dashboard is up")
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

func (l *Listener) listen(settings spec.Web) (url string, err error) {
	host, port, err := net.SplitHostPort(settings.Listen)
	if err != nil {
		return "", err
	}
	if l.LoopbackOnly && !net.ParseIP(host).IsLoopback() {
		host = "127.0.0.1"
	}
	secure, err := tlsConfig(settings)
	if err != nil {
		return "", fmt.Errorf("web.tls: %w", err)
	}
	conns, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return "", fmt.Errorf("web.listen: %w", err)
	}
	conns = netutil.LimitListener(conns, maxConnections)
	scheme := "http"
	if secure != nil {
		scheme = "https"
		conns = tls.NewListener(conns, secure)
	}
	server := &http.Server{
		Handler: login.Gate(l.site), ReadTimeout: requestTimeout, WriteTimeout: requestTimeout, MaxHeaderBytes: 64 << 10,
		ErrorLog: log.New(l.Log.With().Str("part", "dashboard").Logger(), "", 0),
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(conns) }) // ends with Close
	l.stop = func() {
		_ = server.Close()
		serving.Wait()
	}
	if net.ParseIP(host).IsUnspecified() {
		host = ""
	}
	_, port, err = net.SplitHostPort(conns.Addr().String())
	return scheme + "://" + net.JoinHostPort(cmp.Or(host, l.Host), port) + "/", err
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
