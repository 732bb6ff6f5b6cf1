package reconcile

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/quorum"
)

// serversSeen is the server hosts that were read and may be worked on.
func (s *Session) serversSeen() []*host {
	return those(s.servers, func(h *host) bool { return s.obstacle(h) == nil })
}

func (s *Session) anyServer(is func(*provision.State) bool) bool {
	return slices.ContainsFunc(s.servers, func(h *host) bool { return h.state != nil && is(h.state) })
}

func hasStore(s *provision.State) bool   { return s.HasStore || s.HasMember() }
func runsServer(s *provision.State) bool { return s.Running(provision.Server) }

var errNotRunning = errors.New("the server is not running")

// listen asks the server that leads what it knows.
func (s *Session) listen(ctx context.Context) {
	s.status = nil
	s.known = nil
	switch {
	case !s.anyServer(runsServer):
		s.unheard = errNotRunning
	case s.heads().Stalled(): // no server could answer, and the call would wait for an election
		s.unheard = errors.New("the heads' store has no quorum")
	default:
		var status api.Status
		status, s.unheard = s.client.Status(ctx)
		if s.unheard == nil {
			s.status = &status
			s.known = byName(status)
		}
	}
}

// readEtcd gives the server hosts their way to etcd.
func (s *Session) readEtcd() (err error) {
	settings := s.spec.Store.Etcd
	if settings == nil {
		return nil
	}
	read := func(field, path string) []byte {
		if path == "" || err != nil {
			return nil
		}
		content, failure := os.ReadFile(s.dialer.Path(path))
		if failure != nil {
			err = fmt.Errorf("store.etcd.%s: %w", field, failure)
		}
		return content
	}
	etcd := &provision.Etcd{Etcd: *settings,
		CA: read("caFile", settings.CAFile), Certificate: read("certFile", settings.CertFile), Key: read("keyFile", settings.KeyFile)}
	if err == nil && etcd.Key != nil {
		if _, failure := tls.X509KeyPair(etcd.Certificate, etcd.Key); failure != nil {
			err = fmt.Errorf("store.etcd.certFile and keyFile: %w", failure)
		}
	}
	if err == nil && etcd.CA != nil && !x509.NewCertPool().AppendCertsFromPEM(etcd.CA) {
		err = errors.New("store.etcd.caFile holds no certificate in PEM")
	}
	for _, h := range s.servers {
		h.Etcd = etcd
	}
	return err
}

// checkStore refuses to start a server on another store than the cluster's.
func (s *Session) checkStore() error {
	// A head that comes back, or has lost its member, has served and gets the state from the others.
	found := slices.ContainsFunc(s.heads(), func(h quorum.Head) bool { return h.URL != "" && h.Embedded }) ||
		slices.ContainsFunc(s.headHosts(), func(h *host) bool { return h.state != nil && h.state.HasMember() })
	for _, h := range s.serversSeen() {
		switch {
		case h.Etcd != nil && h.state.HasMember():
			return fmt.Errorf("%s keeps the state with the other heads, and the files say store.etcd: take a torsion backup, then torsion restore it", h.Name)
		case h.Etcd != nil && h.state.Embedded:
			return fmt.Errorf("%s has an embedded store, and the files say etcd: take a torsion backup, then torsion restore it", h.Name)
		case h.Etcd == nil && h.state.HasStore && !found:
			return fmt.Errorf("%s has no embedded store, so that is lost or the cluster runs on etcd: torsion restore puts a backup there", h.Name)
		}
	}
	if !s.anyServer(hasStore) && s.anyEnrolled() {
		for _, h := range s.servers {
			if h.err != nil {
				return fmt.Errorf("%s may be the only server with the cluster's state: %w", h.Name, h.err)
			}
		}
	}
	return nil
}

// anyEnrolled reports whether a host has been in this cluster before.
func (s *Session) anyEnrolled() bool {
	return slices.ContainsFunc(s.declared, func(h *host) bool { return s.obstacle(h) == nil && h.state.Key != "" })
}

func (s *Session) serverChange(h *host) *provision.Change {
	role := h.Role
	role.Shared = h.Etcd == nil && s.heads().Serving(h.Name) != quorum.OnEmbedded
	return provision.ServerChange(h.state, role, s.releases[h.state.Machine], s.status != nil)
}

func (r *run) mendServer(ctx context.Context, h *host) error {
	return r.serverChange(h).Make(ctx, h.conn, r.cluster(h, func(api.Host) bool { return true }))
}

// serversToMend lists the standbys before the leader, so that the lead changes hands only once.
func (s *Session) serversToMend() []*host {
	hosts := those(s.serversSeen(), func(h *host) bool { return !s.servesLater(h) && len(s.serverChange(h).Steps) > 0 })
	leads := func(h *host) bool { return s.status != nil && s.status.Leader == h.Name }
	return append(those(hosts, func(h *host) bool { return !leads(h) }), those(hosts, leads)...)
}

// mendServers comes first, since a server understands older moms and files, but not newer ones.
// It returns the plan for the rest.
func (r *run) mendServers(ctx context.Context, hosts []*host, p *Plan, review Review) (*Plan, error) {
	var failures []*Failure
	r.Progress.Begin(len(hosts))
	for i := 0; i < len(hosts) && failures == nil; i++ {
		failures = r.work(hosts[i:i+1], "server installed", func(h *host) error { return r.mendServer(ctx, h) })
	}
	r.Progress.End()
	if failures != nil {
		return nil, fmt.Errorf("%w\nno further host was touched", failures[0])
	}
	r.observe(ctx, hosts)
	r.listen(ctx)
	r.surveyRemoved(ctx) // the server may know of more
	if err := cmp.Or(r.findReleases(), r.checkEmptied(&Plan{})); err != nil {
		return nil, err
	}
	next, err := r.compare(ctx)
	switch {
	case err != nil:
		return nil, err
	case next.Config == nil:
		return nil, fmt.Errorf("the server started, but: %s", cmp.Or(next.Unread, "it made no store"))
	case p.Config != nil && !r.sameSource(ctx, p.Config.Base, next.Config.Base):
		return nil, errors.New("the configuration in force changed while the server restarted; plan again")
	case p.Config == nil && next.changesConfig():
		err = r.approve(ctx, next, "", review)
	}
	r.result.Committed = p.New
	return next, err
}
