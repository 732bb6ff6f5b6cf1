// Package faults is a seeded simulation that tests the state machine from outside. It runs the real state and
// scheduler among modelled moms, users, links and disks, breaks these at random, and checks that no promise breaks.
package faults

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/recovery"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// world is the real state machine and scheduler among modelled moms, users, links and disks.
type world struct {
	*rand.Rand
	now    time.Time
	disk   store.Memory
	server *state.State
	epoch  int64
	moms   []*modelMom

	// uptime is the true time, as the nodes count it. latest is the furthest that the server's clock has come.
	uptime link.Uptime
	latest time.Time

	flaw       flaw
	preemption string
	// restores is whether the server loses its disk in this run, and goes back to backup.
	restores, restored bool
	// recalling is whether, at the last turn, the restored server still waited for a node.
	recalling bool

	keys     int
	unsure   []submission          // sent without an answer; the client tries again
	answered map[string]job.ID     // by idempotency key
	runs     map[job.ID][]*process // every start of a script
	barred   map[job.ID]int        // the last attempt allowed, of each job whose deletion was acknowledged
	replies  []func()              // released with the batch
	broken   error

	purged, rerun map[job.ID]bool   // by an operator
	reservations  []api.Reservation // acknowledged, and not over
	committed     *state.View
	commits       int
	seen          map[string]bool // the rarer things that have happened
}

// flaw is a rule that the world breaks on purpose, to show that the simulation notices.
type flaw int

const (
	flawless     flaw = iota
	sendsFirst        // effects do not wait for the commit
	countsPauses      // the server takes its own pause for its nodes' silence
	ignoresLease      // starts do not expire
)

func (w *world) mom(name string) *modelMom {
	return w.moms[slices.IndexFunc(w.moms, func(m *modelMom) bool { return m.name == name })]
}

func (w *world) fail(format string, args ...any) {
	if w.broken == nil {
		w.broken = fmt.Errorf(format, args...)
	}
}

func modelCluster(nodes string) *spec.Spec {
	return &spec.Spec{
		Server: spec.Server{
			Name: "sim", DefaultQueue: "batch", Scheduling: true, MaxArraySize: 1000, MaxStartFailures: 3,
			KeepCompleted: 30, KeepHistory: 1 << 30, NodeDownAfter: 20, NodeLostAfter: 60,
		},
		Nodes: map[string]spec.Node{nodes: {NP: 2}},
		Queues: map[string]spec.Queue{
			"batch": {Enabled: true, Started: true},
			"small": {Enabled: true, Started: true, MaxQueuable: 8},
			"route": {Enabled: true, Started: true, Route: []string{"small"}},
		},
		Policy: spec.Policy{Scheduler: spec.DefaultScheduler()},
	}
}

func newWorld(seed uint64) *world {
	w := &world{
		Rand: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1_800_000_000, 0), disk: store.Memory{},
		answered: map[string]job.ID{}, runs: map[job.ID][]*process{}, barred: map[job.ID]int{},
		purged: map[job.ID]bool{}, rerun: map[job.ID]bool{}, seen: map[string]bool{},
	}
	for _, name := range []string{"n1", "n2", "n3"} {
		w.moms = append(w.moms, &modelMom{w: w, name: name, spool: "first"})
	}
	w.restart()
	revise(w.server, modelCluster("n[1-3]"))
	for _, m := range w.moms {
		_ = w.server.Enrol(m.name, "key")
	}
	w.finish(false)
	return w
}

func (w *world) restart() {
	for _, m := range w.moms {
		m.hangUp()
		m.unheard = 0
	}
	w.epoch++
	w.replies = nil
	var err error
	if w.server, err = state.Load(w.disk, state.Site{Host: "head", Epoch: w.epoch}, w.now); err != nil {
		panic(err)
	}
}

// finish ends a turn of the server's loop. With crash, only some of its groups are committed.
func (w *world) finish(crash bool) {
	batch, view := w.server.Finish()
	for _, g := range batch.Groups {
		if len(g) > store.MaxOps {
			w.fail("a group has %d operations", len(g))
		}
	}
	if crash {
		if w.flaw == sendsFirst {
			w.release(batch)
		}
		w.disk.Apply(batch.Groups[:w.IntN(len(batch.Groups)+1)])
		w.restart()
		return
	}
	w.disk.Apply(batch.Groups)
	w.checkView(view)
	if w.preemption != "" {
		w.checkPolicy(w.committed, view)
	}
	w.committed = view
	w.release(batch)
}

func (w *world) release(batch state.Batch) {
	for _, m := range w.moms {
		for _, o := range batch.Orders {
			if o.Host == m.name && m.connected {
				m.orders = append(m.orders, o.Order)
			}
		}
		if slices.Contains(batch.Dismissed, m.name) {
			m.hangUp()
		}
	}
	for _, reply := range w.replies {
		reply()
	}
	w.replies = nil
}

// find looks a job up as the server does, in memory and then in the store.
func (w *world) find(id job.ID) *job.Job {
	j, err := w.server.AnyJob(w.disk, id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		panic(err)
	}
	return j
}

// turn is one batch of random inputs. Without faults, the world only makes progress.
func (w *world) turn(faults bool) {
	switch n := w.IntN(60); {
	case faults && n == 0:
		w.stepClock()
	case faults && n == 1:
		w.pauseServer()
	}
	w.listen(time.Duration(1+w.IntN(3000)) * time.Millisecond)
	if w.now.After(w.latest) {
		w.latest = w.now
	}
	for range 1 + w.IntN(8) {
		m := w.moms[w.IntN(len(w.moms))]
		switch n := w.IntN(100); {
		case faults && n < 3:
			m.suffer()
		case faults && n < 4:
			m.pause()
		case faults && n < 22:
			w.userActs()
		default:
			m.step()
		}
	}
	crashEvery := 25
	if len(w.server.Awaited()) > 0 || w.recalling { // a short time in which much can go wrong
		crashEvery = 4
	}
	w.recalling = len(w.server.Awaited()) > 0
	w.finish(faults && w.IntN(crashEvery) == 0)
}

// restore keeps the promises about runs. What was only acknowledged since the backup is gone.
func (w *world) restore(backup store.Memory, taken time.Time) {
	groups, err := recovery.Restored(backup, recovery.Operator{}, taken, w.now)
	if err != nil {
		panic(err)
	}
	backup.Apply(groups)
	w.disk, w.unsure, w.reservations, w.restored = backup, nil, nil, true
	clear(w.barred)
	w.restart()
	maps.DeleteFunc(w.answered, func(_ string, id job.ID) bool { return w.find(id) == nil })
	for _, m := range w.moms {
		m.orders = nil
	}
}

// simulate runs one seed, and returns the world, which has the first invariant that broke.
func simulate(seed uint64, flaw flaw) *world {
	w := newWorld(seed)
	w.flaw, w.restores = flaw, seed%3 == 2
	w.preemption = []string{spec.PreemptByRequeue, spec.PreemptBySuspend}[seed%2]
	revise(w.server, w.cluster("n[1-3]"))
	w.finish(false)
	var backup store.Memory
	var taken time.Time
	for i := 0; i < 200 && w.broken == nil; i++ {
		if w.turn(true); w.restores && i == 100 {
			backup, taken = maps.Clone(w.disk), w.now
		} else if w.restores && i == 150 {
			w.restore(backup, taken)
		}
	}
	for i := 0; w.broken == nil && !w.quiet(); i++ {
		if i == 5000 {
			w.fail("the work never ends: %s", w.unfinished())
		}
		if i%20 == 0 {
			w.mend()
		}
		w.turn(false)
	}
	if w.broken == nil {
		w.checkOutcome()
	}
	return w
}

// Midway is the store and the time of a simulation that is stopped while it has jobs in every phase.
func Midway(seed uint64) (store.Memory, time.Time) {
	w := newWorld(seed)
	for range 30 {
		w.turn(true)
	}
	return w.disk, w.now
}
