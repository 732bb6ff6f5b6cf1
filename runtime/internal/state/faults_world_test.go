package state

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// memory is a store that, like etcd, keeps only each group whole.
type memory map[string][]byte

func (m memory) Get(key string) ([]byte, error) {
	if value, ok := m[key]; ok {
		return value, nil
	}
	return nil, store.ErrNotFound
}

func (m memory) between(from, end string) (keys []string) {
	for key := range maps.Keys(m) {
		if key >= from && key < end {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (m memory) Scan(from, end string, visit func(string, []byte) error) error {
	for _, key := range m.between(from, end) {
		if err := visit(key, m[key]); err != nil {
			return err
		}
	}
	return nil
}

func (m memory) commit(groups []store.Group) {
	for _, op := range slices.Concat(groups...) {
		switch {
		case op.Value != nil:
			m[op.Key] = op.Value
		case op.End == "":
			delete(m, op.Key)
		default:
			for _, key := range m.between(op.Key, op.End) {
				delete(m, key)
			}
		}
	}
}

// world is the real state machine and scheduler among modelled moms, users, links and disks.
type world struct {
	*rand.Rand
	now    time.Time
	disk   memory
	server *State
	epoch  int64
	moms   []*modelMom

	// sendFirst breaks the rule that effects follow the commit.
	sendFirst bool
	// restores is whether the server loses its disk in this run, and goes back to backup.
	restores bool

	keys     int
	unsure   []submission          // sent without an answer; the client tries again
	answered map[string]job.ID     // by idempotency key
	runs     map[job.ID][]*process // every start of a script
	barred   map[job.ID]int        // the last attempt allowed, of each job whose deletion was acknowledged
	replies  []func()              // released with the batch
	broken   error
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
		Rand: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1_800_000_000, 0), disk: memory{},
		answered: map[string]job.ID{}, runs: map[job.ID][]*process{}, barred: map[job.ID]int{},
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
		m.connected, m.reports = false, nil // orders that were sent may still arrive
	}
	w.epoch++
	w.replies = nil
	var err error
	if w.server, err = Load(w.disk, Site{Host: "head", Epoch: w.epoch}, w.now); err != nil {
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
	if !crash || w.sendFirst {
		w.release(batch)
	}
	if crash {
		w.disk.commit(batch.Groups[:w.IntN(len(batch.Groups)+1)])
		w.restart()
		return
	}
	w.disk.commit(batch.Groups)
	w.checkView(view)
}

func (w *world) release(batch Batch) {
	for _, m := range w.moms {
		for _, o := range batch.Orders {
			if o.Host == m.name && m.connected {
				m.orders = append(m.orders, o.Order)
			}
		}
		if slices.Contains(batch.Dismissed, m.name) {
			m.connected, m.reports = false, nil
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
	w.now = w.now.Add(time.Duration(w.IntN(3000)) * time.Millisecond)
	if faults && w.IntN(60) == 0 {
		w.now = w.now.Add(time.Duration(w.IntN(400)-100) * time.Second) // the clock steps, either way
	}
	w.server.Advance(w.now)
	for range 1 + w.IntN(8) {
		m := w.moms[w.IntN(len(w.moms))]
		switch n := w.IntN(100); {
		case faults && n < 4:
			m.suffer()
		case faults && n < 22:
			w.userActs()
		default:
			m.step()
		}
	}
	w.finish(faults && w.IntN(25) == 0)
}

// restore keeps the promises about runs. What was only acknowledged since the backup is gone.
func (w *world) restore(backup memory, taken time.Time) {
	groups, err := Restored(backup, taken, w.now)
	if err != nil {
		panic(err)
	}
	backup.commit(groups)
	w.disk, w.unsure = backup, nil
	clear(w.barred)
	w.restart()
	maps.DeleteFunc(w.answered, func(_ string, id job.ID) bool { return w.find(id) == nil })
	for _, m := range w.moms {
		m.orders = nil
	}
}

// simulate runs one seed, and returns the first invariant that it breaks.
func simulate(seed uint64, sendFirst bool) error {
	w := newWorld(seed)
	w.sendFirst, w.restores = sendFirst, seed%3 == 2
	var backup memory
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
	return w.broken
}
