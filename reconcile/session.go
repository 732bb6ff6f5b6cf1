// Package reconcile compares a cluster's hosts with its files, and makes them equal.
package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/provision/remote"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// atOnce is how many hosts are worked on at a time.
const atOnce = 32

// Options are the administrator's choices.
type Options struct {
	// Programs is the folder in which to look for the hosts' programs.
	Programs string
	// Folder is that of the files.
	Folder string
	// Limit, unless it is nil, has the patterns of the only hosts to work on.
	Limit []string
	// Author is who is named in the history, and to anyone who finds the lock taken.
	Author string
	// Prune drops the qmgr overrides. AllowRemoval lets a change remove most nodes or all queues.
	Prune, AllowRemoval bool
	// Adopt takes over hosts that are installed under another name or for another server.
	Adopt bool
	// Forget gives up on uninstalling these hosts.
	Forget []string
	// Batch is how many hosts get new programs at a time, after a first one by itself.
	Batch int
	// Patience is how long a daemon has to be seen working.
	Patience time.Duration
	// Progress, if set, follows the work.
	Progress Progress
}

// Progress is told what happens on each host, from several goroutines.
type Progress interface {
	// Begin and End enclose a stretch of work on so many hosts. No question is asked meanwhile.
	Begin(hosts int)
	Doing(host, stage string)
	// Done ends the work on a host. The outcome is what has come of it if there is no error.
	Done(host, outcome string, err error)
	End()
}

type silent struct{}

func (silent) Begin(int)                 {}
func (silent) Doing(string, string)      {}
func (silent) Done(_, _ string, _ error) {}
func (silent) End()                      {}

// Session is one configuration, and connections to its hosts.
type Session struct {
	Options
	spec   *spec.Spec
	files  spec.Files
	dialer *remote.Dialer

	servers  []*host
	declared []*host // the servers, then the others in hostlist order
	removed  []*host
	scope
	gitCommit *api.GitCommit
	// warnings are for the next plan.
	warnings []string
	client   *api.Client
	// status is nil if no server was heard, and unheard says why. Known is its hosts by name.
	status   *api.Status
	unheard  error
	known    map[string]api.Host
	releases map[string]*provision.Release // by uname -m
	// restoring takes over the server hosts, whatever they were.
	restoring bool
	// unattended is a session that nobody confirms, and established one that follows a successful apply.
	unattended, established bool
	// resting hosts are left alone, because they failed a moment ago.
	resting func(name string) bool
}

// Open prepares to work on the hosts of a configuration. It contacts none yet.
func Open(config *spec.Spec, files spec.Files, dialer *remote.Dialer, o Options) (*Session, error) {
	if len(config.Server.Hosts) == 0 {
		return nil, errors.New(`server.hosts must name the server's host, as in server: hosts: ["head"]; only torsion local does without`)
	}
	if len(config.Server.Hosts) > 1 && config.Server.Address != "" {
		return nil, errors.New("server.address cannot stand for several server.hosts: leave it out, or give each an address under nodes")
	}
	if o.Progress == nil {
		o.Progress = silent{}
	}
	s := &Session{Options: o, spec: config, files: files, dialer: dialer, declared: declaredHosts(config),
		releases: map[string]*provision.Release{}, resting: func(string) bool { return false }}
	s.servers = those(s.declared, func(h *host) bool { return h.Server })
	return s, s.narrow()
}

func (s *Session) warn(text string) {
	if !slices.Contains(s.warnings, text) {
		s.warnings = append(s.warnings, text)
	}
}

// Close hangs up.
func (s *Session) Close() {
	for _, h := range slices.Concat(s.hosts(), s.outside) {
		if h.conn != nil {
			h.conn.Close()
		}
	}
	s.dialer.Reset()
}

func (s *Session) hosts() []*host { return slices.Concat(s.declared, s.removed) }

// Server is the server that leads, through SSH. One server host that answers is enough.
func (s *Session) Server(ctx context.Context) (*api.Client, error) {
	if s.client != nil {
		return s.client, nil
	}
	failures := each(s.servers, func(h *host) error { return s.connect(ctx, h) })
	if len(failures) == len(s.servers) {
		return nil, joined(failures)
	}
	s.callThrough(s.servers)
	return s.client, nil
}

// connect tries once in a session, so that a dead host costs one time-out.
func (s *Session) connect(ctx context.Context, h *host) error {
	if h.conn == nil && h.unreachable == nil {
		h.conn, h.unreachable = s.dialer.Dial(ctx, h.Name, h.address)
	}
	return h.unreachable
}

// Lock keeps other applies away until release is called. It locks every server host that
// answers, so two holders could not both reach the one that leads.
func (s *Session) Lock(ctx context.Context) (held context.Context, release func(), err error) {
	if _, err := s.Server(ctx); err != nil {
		return nil, nil, err
	}
	var releases []func()
	release = func() {
		for _, one := range releases {
			one()
		}
	}
	for _, h := range those(s.servers, func(h *host) bool { return h.conn != nil }) {
		var one func()
		if ctx, one, err = provision.Lock(ctx, h.conn, s.Author+", since "+time.Now().Format(time.RFC3339)); err != nil {
			release()
			return nil, nil, err
		}
		releases = append(releases, one)
	}
	return ctx, release, nil
}
