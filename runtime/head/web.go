package head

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

	"golang.org/x/net/netutil"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	followWebEvery = 500 * time.Millisecond
	// maxWebConnections leaves the server's file descriptors to its moms.
	maxWebConnections = 512
	webTimeout        = 30 * time.Second
)

// dashboard is the listener of web.listen.
type dashboard struct {
	mu       sync.Mutex
	site     *web.Site
	settings spec.Web
	status   *api.WebStatus // nil while it is off
	stop     func()         // nil unless it listens
	closed   bool
}

// serveWeb runs until ctx ends. No fault of the dashboard stops the server.
func (s *server) serveWeb(ctx context.Context) error {
	defer s.dashboard.close()
	var sampled time.Time
	for tick := time.Tick(followWebEvery); ; {
		if s.followWeb() != nil && time.Since(sampled) >= web.SampleEvery {
			sampled = time.Now()
			if err := s.dashboard.site.Sample(s.storeSample); err != nil && ctx.Err() == nil {
				s.Log.Error().Err(err).Msg("cannot store the history of utilisation")
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}

func (s *server) storeSample(sample store.Group) error {
	return s.do(func(m *state.State) error {
		m.Write([]store.Group{sample})
		return nil
	})
}

// followWeb brings the listener into line with the configuration, or tries again to, and says how it stands.
func (s *server) followWeb() *api.WebStatus {
	d := &s.dashboard
	d.mu.Lock()
	defer d.mu.Unlock()
	wanted := s.view.Load().Settings.Spec.Web
	if d.closed || d.stop != nil && reflect.DeepEqual(wanted, d.settings) {
		return d.status
	}
	d.hangUp()
	before := d.status
	if d.settings, d.status = wanted, nil; wanted.Listen == "" {
		return nil
	}
	if d.site == nil {
		d.site = web.NewSite(s.view.Load, s.store, s.Log)
	}
	url, err := s.listenWeb(wanted)
	if err == nil {
		d.status = &api.WebStatus{URL: url}
		s.Log.Info().Str("url", url).Msg("dashboard is up")
	} else if d.status = (&api.WebStatus{Error: err.Error()}); before == nil || *before != *d.status {
		s.Log.Error().Err(err).Msg("cannot serve the dashboard; trying until it works")
	}
	return d.status
}

func (d *dashboard) hangUp() {
	if d.stop != nil {
		d.stop()
		d.stop = nil
	}
}

func (d *dashboard) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hangUp()
	d.closed = true
}

func (s *server) listenWeb(settings spec.Web) (url string, err error) {
	host, port, err := net.SplitHostPort(settings.Listen)
	if err != nil {
		return "", err
	}
	if s.Local && !net.ParseIP(host).IsLoopback() {
		host = "127.0.0.1"
	}
	scheme, secure := "http", (*tls.Config)(nil)
	if files := settings.TLS; files != nil {
		// Read at each handshake, so that a renewal needs no reload.
		read := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(files.CertFile, files.KeyFile)
			return &pair, err
		}
		if _, err := read(nil); err != nil {
			return "", fmt.Errorf("web.tls: %w", err)
		}
		scheme, secure = "https", &tls.Config{GetCertificate: read}
	}
	l, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return "", fmt.Errorf("web.listen: %w", err)
	}
	if l = netutil.LimitListener(l, maxWebConnections); secure != nil {
		l = tls.NewListener(l, secure)
	}
	server := &http.Server{
		Handler: s.dashboard.site, ReadTimeout: webTimeout, WriteTimeout: webTimeout, MaxHeaderBytes: 64 << 10,
		ErrorLog: log.New(s.Log.With().Str("part", "dashboard").Logger(), "", 0),
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(l) }) // ends with Close
	s.dashboard.stop = func() {
		_ = server.Close()
		serving.Wait()
	}
	if net.ParseIP(host).IsUnspecified() {
		host = ""
	}
	_, port, err = net.SplitHostPort(l.Addr().String())
	return scheme + "://" + net.JoinHostPort(cmp.Or(host, s.Host), port) + "/", err
}
