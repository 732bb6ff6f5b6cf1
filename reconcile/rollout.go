package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

// converge works on the declared hosts. New programs go to working hosts in batches,
// and to the others only once those have shown that the programs work.
// Before is what the server knew before any restart of its own.
func (r *run) converge(ctx context.Context, before map[string]api.Host) {
	changes := map[*host]*provision.Change{}
	var upgrades, others []*host
	for _, h := range r.declared {
		if h.asleep() {
			continue
		}
		if err := r.problem(h); err != nil {
			r.fail(&Failure{h.Name, err})
			continue
		}
		switch changes[h] = r.momChange(h); {
		case changes[h].Upgrade && (before == nil || before[h.Name].Connected):
			upgrades = append(upgrades, h)
		case len(changes[h].Steps) > 0:
			others = append(others, h)
		}
	}
	if len(upgrades)+len(others) == 0 {
		return
	}
	r.Progress.Begin(len(upgrades) + len(others))
	defer r.Progress.End()
	r.fail(rollOut(batches(upgrades, others, r.Batch), func(batch []*host) []*Failure {
		r.recordUpgrade(ctx, "mom", those(batch, func(h *host) bool { return changes[h].Upgrade }))
		return r.work(batch, "done", func(h *host) error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			// A cut link looks connected for a while, but nothing new is heard on it.
			joined := func(is api.Host) bool { return is.Connected && !is.Heard.Equal(r.known[h.Name].Heard) }
			return changes[h].Make(ctx, h.conn, r.cluster(h, joined))
		})
	})...)
}

// batches is one upgrade by itself, the other upgrades so many at a time, and then all the rest.
func batches(upgrades, others []*host, size int) [][]*host {
	if len(upgrades) == 0 {
		return [][]*host{others}
	}
	return append(slices.AppendSeq([][]*host{upgrades[:1]}, slices.Chunk(upgrades[1:], max(size, 1))), others)
}

// rollOut stops after the batch in which a daemon does not come up. A host that is merely lost does not stop it.
func rollOut(batches [][]*host, work func([]*host) []*Failure) (failures []*Failure) {
	var halt error
	for _, batch := range batches {
		if halt != nil {
			failures = append(failures, each(batch, func(*host) error { return halt })...)
			continue
		}
		for _, f := range work(batch) {
			failures = append(failures, f)
			if broken := new(provision.StartError); halt == nil && errors.As(f, &broken) {
				halt = fmt.Errorf("not touched: the rollout stopped at %s", f.Host)
			}
		}
	}
	return failures
}

// letGo is how long the server may take to forget a removed host that has no jobs.
const letGo = 5 * time.Second

// retire uninstalls the removed hosts that the server has let go of.
func (r *run) retire(ctx context.Context) {
	var mu sync.Mutex
	var ready []*host
	r.fail(each(r.removed, func(h *host) error {
		patient, cancel := context.WithTimeout(ctx, letGo)
		defer cancel()
		var last api.Host
		err := r.roster.await(patient, h.Name, func(is api.Host) bool {
			last = is
			return is.Name == "" || is.Jobs > 0
		})
		mu.Lock()
		defer mu.Unlock()
		switch {
		case last.Name != "":
			r.result.Draining = append(r.result.Draining, h.Name)
		case err != nil:
			return err
		case h.spared():
		case h.err != nil:
			return cannotUninstall(h)
		default:
			ready = append(ready, h)
		}
		return nil
	})...)
	slices.SortFunc(r.result.Draining, hostlist.Compare)
	if ready == nil {
		return
	}
	r.fail(r.uninstall(ctx, ready)...)
	// One of them may be a declared host under its old name.
	r.observe(ctx, those(r.declared, func(h *host) bool { return h.state != nil && r.foreign(h) != nil }))
}

// uninstall takes Torsion off removed hosts, and drops them from the list.
func (r *run) uninstall(ctx context.Context, hosts []*host) []*Failure {
	r.Progress.Begin(len(hosts))
	defer r.Progress.End()
	failures := r.work(hosts, "done", func(h *host) (err error) {
		if !r.installedAs(h) {
			return nil
		}
		r.Progress.Doing(h.Name, "uninstalling")
		h.undelivered, err = provision.Remove(ctx, h.conn, h.state.HasStore)
		return err
	})
	r.result.noteUndelivered(hosts)
	r.removed = those(r.removed, func(h *host) bool {
		if !slices.Contains(hosts, h) || slices.ContainsFunc(failures, func(f *Failure) bool { return f.Host == h.Name }) {
			return true
		}
		h.conn.Close()
		return false
	})
	return failures
}
