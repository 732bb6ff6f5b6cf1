package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

// errStale refuses a plan that no longer describes the cluster.
var errStale = errors.New("the plan is stale: the files or the cluster have changed since it was made. Nothing was changed; plan again")

// Review is how a plan is approved.
type Review struct {
	// Show presents a plan.
	Show func(*Plan)
	// Ask returns nil if the plan just shown may be carried out. If Ask is nil, any may.
	Ask func(context.Context) error
	// PlanID, if set, is the only plan that may be.
	PlanID string
}

// Result is what an apply did.
type Result struct {
	Revision int64 `json:"revision"`
	// Committed is whether that revision is new.
	Committed bool `json:"committed"`
	// Changed hosts were worked on with success. Draining ones await a later apply.
	Changed  []string   `json:"changed"`
	Draining []string   `json:"draining,omitempty"`
	Failures []*Failure `json:"failures,omitempty"`
	// Undelivered is the uninstalled hosts that keep output of jobs in provision.UndeliveredDir.
	Undelivered []string `json:"undelivered,omitempty"`
	// Awaited is, after a restore, the nodes that keep jobs from starting until they report.
	Awaited []string `json:"awaited,omitempty"`
	// Away is the nodes that a destroy has not contacted, and on which Torsion stays.
	Away []Away `json:"away,omitempty"`
	// FirstJobNumber is set if an empty server has taken the place of one that lost its state.
	FirstJobNumber int64 `json:"firstJobNumber,omitempty"`
}

func (r *Result) noteUndelivered(uninstalled []*host) {
	for _, h := range uninstalled {
		if h.undelivered {
			r.Undelivered = append(r.Undelivered, h.Name)
		}
	}
}

func (r *Result) failed(host string) bool {
	return slices.ContainsFunc(r.Failures, func(f *Failure) bool { return f.Host == host })
}

// Apply makes the cluster equal to the files. An error means that it did not get as far as the nodes;
// hosts that lag after that are the result's Failures.
func (s *Session) Apply(ctx context.Context, review Review) (*Result, error) {
	if err := s.checkOwnPin(); err != nil {
		return nil, err
	}
	for _, h := range declaredHosts(s.spec) {
		if slices.Contains(s.Forget, h.Name) {
			return nil, fmt.Errorf("--forget %s: that host is still in the files", h.Name)
		}
	}
	approved := review.PlanID
	if review.Ask != nil { // without the lock, which would keep everyone waiting on a prompt
		p, err := s.Plan(ctx)
		if err == nil {
			err = s.approve(ctx, p, approved, review)
		}
		if err != nil {
			return nil, err
		}
		approved = p.ID
	}
	ctx, release, err := s.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	p, err := s.Plan(ctx)
	if err != nil {
		return nil, err
	}
	if review.Ask == nil {
		err = s.approve(ctx, p, approved, review)
	} else if p.ID != approved {
		err = errStale
	}
	if err != nil {
		return nil, err
	}
	return s.newRun().carryOut(ctx, p, review)
}

func (s *Session) approve(ctx context.Context, p *Plan, id string, review Review) error {
	if id != "" && id != p.ID {
		return errStale
	}
	if err := s.checkEmptied(p); err != nil {
		return err
	}
	review.Show(p)
	if err := s.checkRemoval(p); err != nil || !p.Changes() || review.Ask == nil {
		return err
	}
	return review.Ask(ctx)
}

// run is one apply under the lock.
type run struct {
	*Session
	roster roster
	result Result

	mu      sync.Mutex
	changed map[string]bool
}

func (s *Session) newRun() *run {
	return &run{Session: s, roster: roster{client: s.client}, changed: map[string]bool{}}
}

func (r *run) carryOut(ctx context.Context, p *Plan, review Review) (*Result, error) {
	if err := r.wakeLagging(ctx, p); err != nil {
		return nil, err
	}
	before := r.known
	if err := r.prepareHeads(ctx, p.heads); err != nil {
		return nil, err
	}
	if err := r.saveInventory(ctx); err != nil {
		return nil, err
	}
	r.writeSecrets(ctx)
	if err := r.noteJoiningServers(ctx); err != nil {
		return nil, err
	}
	if hosts := r.serversToMend(); len(hosts) > 0 || p.Config == nil {
		upgraded := those(hosts, func(h *host) bool { return r.serverChange(h).Upgrade })
		var err error
		if p, err = r.mendServers(ctx, hosts, p, review); err != nil {
			return nil, err
		}
		r.recordUpgrade(ctx, "server", upgraded)
	}
	if err := r.skipUsedNumbers(ctx); err != nil {
		return nil, err
	}
	if err := r.changeHeads(ctx); err != nil {
		return nil, err
	}
	r.reachRemoved(ctx)
	if err := r.commit(ctx, p); err != nil {
		return nil, err
	}
	r.noteCommit(ctx)
	if !r.sharesState() {
		r.copyAccounting(ctx)
	}
	r.retire(ctx)
	if err := r.saveInventory(ctx); err != nil {
		return nil, err
	}
	r.converge(ctx, before)
	r.startNewcomers(ctx)
	r.convergeLogins(ctx)
	if err := r.recordSetups(ctx, p); err != nil && ctx.Err() == nil {
		r.fail(&Failure{r.servers[0].Name, fmt.Errorf("record what the nodes have: %w", err)})
	}
	if r.result.Committed {
		r.fail(r.behind(ctx)...)
	}
	r.removeSecrets(ctx)
	if r.status != nil && r.status.Awaited != nil {
		r.listen(ctx)
	}
	if r.status != nil {
		r.result.Awaited = r.stillAwaited()
	}

	r.result.Changed = append([]string{}, slices.SortedFunc(maps.Keys(r.changed), hostlist.Compare)...)
	r.result.Changed = slices.DeleteFunc(r.result.Changed, r.result.failed)
	slices.SortStableFunc(r.result.Failures, func(a, b *Failure) int { return hostlist.Compare(a.Host, b.Host) })
	return &r.result, nil
}

// work does the same on each host, and keeps the progress and the list of changed hosts.
func (r *run) work(hosts []*host, outcome string, do func(*host) error) []*Failure {
	return each(hosts, func(h *host) error {
		err := do(h)
		if errors.Is(err, context.Canceled) {
			err = errors.New("interrupted; apply again to go on")
		}
		r.Progress.Done(h.Name, outcome, err)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.changed[h.Name] = true
		return err
	})
}

func (r *run) fail(failures ...*Failure) { r.result.Failures = append(r.result.Failures, failures...) }

func (r *run) cluster(h *host, works func(api.Host) bool) provision.Cluster {
	return provision.Cluster{
		Files:    r.files,
		Patience: r.Patience,
		Doing:    func(stage string) { r.Progress.Doing(h.Name, stage) },
		Enrol: func(ctx context.Context, e api.Enrolment) (api.Credentials, error) {
			return r.client.Enrol(ctx, h.Name, e)
		},
		Await: func(ctx context.Context) error {
			err := r.roster.await(ctx, h.Name, works)
			if errors.Is(err, context.DeadlineExceeded) {
				return fmt.Errorf("the server has not heard from it in %v", r.Patience)
			}
			return err
		},
	}
}
