package state

import (
	"syscall"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// workflowRig is a server with one node of one slot, which is down until it is connected.
type workflowRig struct {
	testing.TB
	*State
	alice  access.Caller
	clock  time.Time
	disk   store.Reader
	commit func([]store.Group)

	started []link.Key    // and not yet ended
	stored  int           // bytes, in keys and values
	longest time.Duration // the processor time of the costliest batch
}

func newWorkflowRig(t testing.TB) *workflowRig {
	disk := store.Memory{}
	return newWorkflowRigOn(t, disk, disk.Apply)
}

func newWorkflowRigOn(t testing.TB, disk store.Reader, commit func([]store.Group)) *workflowRig {
	r := &workflowRig{TB: t, alice: user("alice", access.User), clock: time.Unix(1_800_000_000, 0), disk: disk, commit: commit}
	r.restart()
	revise(r.State, &spec.Spec{
		Server: spec.Server{
			Name: "lab", DefaultQueue: "batch", Scheduling: true, MaxArraySize: 1_000_000,
			KeepCompleted: 30, KeepHistory: 3600, NodeDownAfter: 1 << 20, NodeLostAfter: 1 << 20,
		},
		Nodes: map[string]spec.Node{"n1": {NP: 1}},
		Queues: map[string]spec.Queue{
			"batch": {Enabled: true, Started: true},
			"small": {Enabled: true, Started: true, MaxQueuable: 100},
		},
		Policy: spec.Policy{Scheduler: spec.DefaultScheduler()},
	})
	r.must(r.Enrol("n1", "key"))
	r.drain()
	return r
}

func (r *workflowRig) must(err error) {
	if err != nil {
		r.Helper()
		r.Fatal(err)
	}
}

func (r *workflowRig) processorTime() time.Duration {
	var usage syscall.Rusage
	r.must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func (r *workflowRig) restart() {
	var err error
	r.State, err = Load(r.disk, Site{Host: "head"}, r.clock)
	r.must(err)
}

func (r *workflowRig) connect() {
	r.Connect("n1", link.Hello{Spool: "spool"})
	r.Beat("n1", link.Beat{})
}

// batch ends one turn of the loop, and begins the next.
func (r *workflowRig) batch() {
	before := r.processorTime()
	batch, _ := r.Finish()
	for _, group := range batch.Groups {
		if len(group) > store.MaxOps {
			r.Fatalf("a group has %d operations", len(group))
		}
		for _, op := range group {
			r.stored += len(op.Key) + len(op.Value)
		}
	}
	if len(batch.Groups) > 0 {
		r.commit(batch.Groups)
	}
	for _, o := range batch.Orders {
		if o.Start != nil {
			r.started = append(r.started, keyOf(o.Start.Job))
		}
	}
	r.Advance(r.clock)
	r.longest = max(r.longest, r.processorTime()-before)
}

// drain turns the loop for as long as the state asks for it.
func (r *workflowRig) drain() {
	r.batch()
	for len(r.out.Groups) > 0 || !r.Due().IsZero() && !r.Due().After(r.clock) {
		r.batch()
	}
}

// runJobs lets up to n jobs run and succeed, each in a batch of its own.
func (r *workflowRig) runJobs(n int) {
	for r.drain(); n > 0 && len(r.started) > 0; n-- {
		key := r.started[0]
		r.started = r.started[1:]
		r.Progress("n1", link.Progress{Key: key, Stage: job.Exited, Result: &job.Result{Cause: job.ScriptEnded, Time: r.clock}})
		r.drain()
	}
}

// trySubmit makes an array if elements is not 0.
func (r *workflowRig) trySubmit(c access.Caller, elements int, depends ...job.Dependency) (job.ID, error) {
	sub := &api.Submission{Options: job.Options{Name: "job"}, WorkDir: "/", Depends: depends}
	if elements > 0 {
		sub.Indices = idset.Range(1, elements)
	}
	return r.Submit(c, c.User, sub, nil)
}

func (r *workflowRig) submit(elements int, depends ...job.Dependency) job.ID {
	id, err := r.trySubmit(r.alice, elements, depends...)
	r.must(err)
	return id
}

func (r *workflowRig) submitMany(n int, depends ...job.Dependency) (ids []job.ID) {
	for i := range n {
		ids = append(ids, r.submit(0, depends...))
		if i%changesPerBatch == 0 {
			r.batch()
		}
	}
	r.drain()
	return ids
}

// submitWide makes an array whose elements all have a record.
func (r *workflowRig) submitWide(elements int, depends ...job.Dependency) job.ID {
	id := r.submit(elements, depends...)
	for first := 1; first <= elements; first += maxAltered {
		r.must(r.alter(id, api.Alteration{Indices: idset.Range(first, min(elements, first+maxAltered-1))}))
		r.drain()
	}
	return id
}

func (r *workflowRig) alter(id job.ID, change api.Alteration) error {
	return r.Alter(r.alice, id, &change, nil, nil)
}

func (r *workflowRig) addDepends(id job.ID, depends ...job.Dependency) error {
	return r.alter(id, api.Alteration{Depends: depends})
}

func (r *workflowRig) expectState(id job.ID, want job.State) {
	r.Helper()
	if got := r.Job(id).State(r.clock); got != want {
		r.Fatalf("%s is in state %s, want %s: %v", id, got, want, r.Job(id).Events)
	}
}

func dependOn(kind job.DependType, ids ...job.ID) (depends []job.Dependency) {
	for _, id := range ids {
		depends = append(depends, job.Dependency{Type: kind, On: id})
	}
	return depends
}

func awaiting(n int) job.Dependency { return job.Dependency{Type: job.DependOn, Count: n} }

func elementsOf(array job.ID, n int) (ids []job.ID) {
	for index := range n {
		ids = append(ids, array.Element(index+1))
	}
	return ids
}

func hasCode(err error, code refusal.Kind) bool {
	return refusal.Is(err, code)
}
