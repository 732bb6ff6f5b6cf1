package state

import (
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// count counts the records, other than arrays', of which something holds.
func (r *workflowRig) count(holds func(*job.Job) bool) func() int {
	return func() (n int) {
		for j := range r.ScanJobs() {
			if j.Array == nil && holds(j) {
				n++
			}
		}
		return n
	}
}

func isComplete(j *job.Job) bool { return j.Phase == job.Complete }

// wideChanges each change n jobs with one input.
var wideChanges = []struct {
	name    string
	prepare func(r *workflowRig, n int) (begin func() error, changed func() int)
}{
	{"DeleteAll", func(r *workflowRig, n int) (func() error, func() int) {
		r.submitMany(n)
		return func() error { return r.DeleteAll(r.alice, api.Deletion{}) }, r.count(isComplete)
	}},
	{"DeleteArray", func(r *workflowRig, n int) (func() error, func() int) {
		id := r.submitWide(n)
		return func() error { return r.Delete(r.alice, id, api.Deletion{}) }, r.count(isComplete)
	}},
	{"HoldArray", func(r *workflowRig, n int) (func() error, func() int) {
		id := r.submitWide(n)
		return func() error { return r.Hold(r.alice, id, api.HoldChange{Holds: job.UserHold}) },
			r.count(func(j *job.Job) bool { return j.Holds != 0 })
	}},
	{"AlterArray", func(r *workflowRig, n int) (func() error, func() int) {
		id, parent := r.submitWide(n), r.submit(0, awaiting(1))
		return func() error { return r.addDepends(id, dependOn(job.AfterOK, parent)...) },
			r.count(func(j *job.Job) bool { return len(j.DependLists) > 0 })
	}},
	{"CancelDependents", func(r *workflowRig, n int) (func() error, func() int) {
		parent := r.submit(0)
		r.submitMany(n, dependOn(job.AfterOK, parent)...)
		return func() error { return r.Delete(r.alice, parent, api.Deletion{}) },
			r.count(func(j *job.Job) bool { return j.Exit != nil })
	}},
	{"LeaveQstat", func(r *workflowRig, n int) (func() error, func() int) {
		r.submitMany(n)
		r.must(r.DeleteAll(r.alice, api.Deletion{}))
		r.drain()
		return func() error {
			r.clock = r.clock.Add(time.Minute)
			return nil
		}, func() int { return n - r.jobs.Len() }
	}},
}

func TestAWideChangeLeavesRoomForOthers(t *testing.T) {
	const n = changesPerBatch + 2*stepsAtOnce
	for _, change := range wideChanges {
		t.Run(change.name, func(t *testing.T) {
			r := newWorkflowRig(t)
			begin, changed := change.prepare(r, n)
			r.must(begin())
			r.batch()
			if got := changed(); got == n {
				t.Error("one batch has changed every job")
			}
			r.drain()
			if got := changed(); got != n {
				t.Errorf("%d of %d jobs are changed", got, n)
			}
			r.checkGraph()
		})
	}
}

func TestNothingThatASweepSelectedStartsButOtherJobsDo(t *testing.T) {
	for _, change := range wideChanges[:4] {
		t.Run(change.name, func(t *testing.T) {
			r := newWorkflowRig(t)
			begin, _ := change.prepare(r, changesPerBatch+2*stepsAtOnce)
			r.must(begin())
			other, err := r.trySubmit(user("bob", access.User), 0)
			r.must(err)
			r.connect()
			r.batch()
			if len(r.sweeps.active) == 0 || len(r.started) != 1 || r.started[0].Job != other {
				t.Fatalf("with %d sweeps under way, these started: %v", len(r.sweeps.active), r.started)
			}
			r.runJobs(1)
			if len(r.started) > 0 {
				t.Errorf("%v started afterwards", r.started)
			}
		})
	}
}

func TestDeleteAllIsAnsweredWhenAllIsStored(t *testing.T) {
	r, operator := newWorkflowRig(t), user("otto", access.Operator)
	parent := r.submit(0)
	children, array := r.submitMany(3*changesPerBatch, dependOn(job.AfterOK, parent)...), r.submit(3)
	r.alice.Request = "key"
	deleteAll := func() (*Sweep, error) {
		return r.Once(r.alice, func() error { return r.DeleteAll(r.alice, api.Deletion{}) })
	}
	sweep, err := deleteAll()
	r.must(err)
	later, err := r.trySubmit(user("alice", access.User), 0, awaiting(1))
	r.must(err)
	r.connect()
	r.batch()
	last := children[len(children)-1]
	if r.Run(operator, last, nil) == nil || r.RunJob(operator, array.Element(2), api.Override{Policies: true}) == nil {
		t.Error("an operator has started a job that is being deleted")
	}
	if _, done := r.receipt(r.alice); done {
		t.Error("a repeat of the request would be answered early")
	}
	for done := false; !done; r.batch() {
		done, err = r.Outcome(sweep)
		r.must(err)
	}

	r.restart()
	for _, id := range append(children, array) {
		if j := r.Job(id); j.Phase != job.Complete || j.Exit != nil { // not cancelled as a dependent
			t.Fatalf("%s: %v", id, j.Events)
		}
	}
	if again, err := deleteAll(); again != nil || err != nil {
		t.Errorf("the repeat gives %v, %v", again, err)
	}
	r.expectState(later, job.StateHeld)
	if _, err := r.Outcome(sweep); !hasCode(err, refusal.Busy) {
		t.Errorf("a state that was loaded again vouches for an earlier one's sweep: %v", err)
	}
}

func TestARefusedAlterationOfManyElementsChangesNone(t *testing.T) {
	r := newWorkflowRig(t)
	id := r.submitWide(101) // one more than the queue takes
	sweep, err := r.Once(r.alice, func() error { return r.alter(id, api.Alteration{Options: job.Options{Queue: "small"}}) })
	r.must(err)
	if err := r.Release(r.alice, id, api.HoldChange{Holds: job.UserHold}); !hasCode(err, refusal.Busy) {
		t.Errorf("a later change may overtake: %v", err)
	}
	r.drain()
	if _, err := r.Outcome(sweep); !hasCode(err, refusal.QueueFull) {
		t.Errorf("the outcome is %v", err)
	}
	if moved := r.count(func(j *job.Job) bool { return j.Queue != "batch" })(); moved > 0 {
		t.Errorf("%d elements have moved", moved)
	}
	r.must(r.alter(id, api.Alteration{Options: job.Options{Queue: "small"}, Indices: idset.Range(1, 100)}))
	r.connect()
	r.runJobs(101)
	if !r.Job(id).Succeeded() {
		t.Errorf("not all have run: %+v", r.Job(id).Array)
	}
}
