// Package reconcile compares a cluster's hosts with its files, and makes them equal.
package reconcile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/provision/remote"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// atOnce is how many hosts are worked on at a time.
const atOnce = 32

// Options are the administrator's choices.
type Options struct {
	// Programs is the folder in which to look for the hosts' programs.
	Programs string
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
	Done(host string, err error)
	End()
}

type silent struct{}

func (silent) Begin(int)            {}
func (silent) Doing(string, string) {}
func (silent) Done(string, error)   {}
func (silent) End()                 {}

// Session is one configuration, and connections to its hosts.
type Session struct {
	Options
	spec   *spec.Spec
	files  spec.Files
	dialer *remote.Dialer

	server   *host
	declared []*host // in hostlist order, the server first
	removed  []*host
	client   *api.Client
	releases map[string]*provision.Release // by uname -m
	// resting hosts are left alone, because they failed a moment ago.
	resting func(name string) bool
}

// host is a host as it was last seen.
type host struct {
	provision.Role
	address     string // for SSH; empty to go by its name
	conn        *remote.Conn
	unreachable error // why there is no conn
	state       *provision.State
	err         error // why there is no state
}

// Open prepares to work on the hosts of a configuration. It contacts none yet.
func Open(config *spec.Spec, files spec.Files, dialer *remote.Dialer, o Options) (*Session, error) {
	if len(config.Server.Hosts) != 1 {
		return nil, errors.New(`server.hosts must name the server's host, as in server: hosts: ["head"]; only torsion local does without`)
	}
	if o.Progress == nil {
		o.Progress = silent{}
	}
	s := &Session{Options: o, spec: config, files: files, dialer: dialer, declared: declaredHosts(config),
		releases: map[string]*provision.Release{}, resting: func(string) bool { return false }}
	s.server = s.declared[0]
	return s, nil
}

// Close hangs up.
func (s *Session) Close() {
	for _, h := range s.hosts() {
		if h.conn != nil {
			h.conn.Close()
		}
	}
	s.dialer.Reset()
}

func (s *Session) hosts() []*host { return slices.Concat(s.declared, s.removed) }

// declaredHosts gives each host its role.
func declaredHosts(config *spec.Spec) []*host {
	server := config.Server.Hosts[0]
	byName := map[string]*host{}
	named := func(name string) *host {
		if byName[name] == nil {
			byName[name] = &host{Role: provision.Role{Member: provision.Member{Name: name, ServerHost: server}, Port: config.Server.Port}}
		}
		return byName[name]
	}
	for _, node := range config.ExpandNodes() {
		named(node.Name).address = node.Address
	}
	for _, name := range spec.ExpandHosts(config.Server.SubmitHosts...) {
		named(name).Submit = true
	}
	head := named(server)
	delete(byName, server)
	// The server's own mom depends on no name and no interface.
	head.Server, head.Submit, head.ServerAddress = true, true, "127.0.0.1"
	hosts := []*host{head}
	for _, name := range slices.SortedFunc(maps.Keys(byName), hostlist.Compare) {
		byName[name].ServerAddress = cmp.Or(config.Server.Address, head.address, server)
		hosts = append(hosts, byName[name])
	}
	return hosts
}

// Server is the cluster's server, through SSH.
func (s *Session) Server(ctx context.Context) (*api.Client, error) {
	if s.client == nil {
		if err := s.connect(ctx, s.server); err != nil {
			return nil, &Failure{s.server.Name, err}
		}
		s.client = provision.Client(s.server.conn)
	}
	return s.client, nil
}

// connect tries once in a session, so that a dead host costs one time-out.
func (s *Session) connect(ctx context.Context, h *host) error {
	if h.conn == nil && h.unreachable == nil {
		h.conn, h.unreachable = s.dialer.Dial(ctx, h.Name, h.address)
	}
	return h.unreachable
}

// Lock keeps other applies away until release is called.
func (s *Session) Lock(ctx context.Context) (held context.Context, release func(), err error) {
	if _, err := s.Server(ctx); err != nil {
		return nil, nil, err
	}
	return provision.Lock(ctx, s.server.conn, s.Author+", since "+time.Now().Format(time.RFC3339))
}

// Failure is what went wrong on one host.
type Failure struct {
	Host  string
	Cause error
}

func (f *Failure) Error() string { return f.Host + ": " + f.Cause.Error() }
func (f *Failure) Unwrap() error { return f.Cause }

// MarshalJSON writes the cause as text.
func (f *Failure) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Host  string `json:"host"`
		Cause string `json:"cause"`
	}{f.Host, f.Cause.Error()})
}

// each works on the hosts in parallel, and returns the failures in the hosts' order.
func each(hosts []*host, work func(*host) error) (failures []*Failure) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	errs := make([]error, len(hosts))
	for i, h := range hosts {
		group.Go(func() error {
			errs[i] = work(h)
			return nil
		})
	}
	_ = group.Wait()
	for i, err := range errs {
		if err != nil {
			failures = append(failures, &Failure{hosts[i].Name, err})
		}
	}
	return failures
}

func those(hosts []*host, wanted func(*host) bool) []*host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool { return !wanted(h) })
}

// roster shares the server's status among all who wait for a change in it.
type roster struct {
	client *api.Client
	mu     sync.Mutex
	asked  time.Time
	hosts  map[string]api.Host
}

const pollEvery = 100 * time.Millisecond

// await returns once a status taken after the call satisfies done. A host that is not listed is zero.
func (r *roster) await(ctx context.Context, name string, done func(api.Host) bool) error {
	for {
		h, err := r.fresh(ctx, name)
		if err == nil && done(h) {
			return nil
		}
		select {
		case <-ctx.Done():
			return cmp.Or(err, ctx.Err())
		case <-time.After(pollEvery):
		}
	}
}

func (r *roster) fresh(ctx context.Context, name string) (api.Host, error) {
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.asked.Before(now) {
		asked := time.Now()
		status, err := r.client.Status(ctx)
		if err != nil {
			return api.Host{}, err
		}
		r.asked, r.hosts = asked, byName(status)
	}
	return r.hosts[name], nil
}

func byName(status api.Status) map[string]api.Host {
	hosts := make(map[string]api.Host, len(status.Hosts))
	for _, h := range status.Hosts {
		hosts[h.Name] = h
	}
	return hosts
}
