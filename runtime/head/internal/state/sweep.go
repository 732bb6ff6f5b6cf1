package state

import (
	"cmp"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// One request, failure or moment may change any number of jobs. A batch takes only so many of
// these changes, and leaves the rest to the next ones, so that other requests get their turn.
const (
	// changesPerBatch bounds each of sweeps, dependents and alarms.
	changesPerBatch = 500
	// stepsAtOnce is what a request may do before it becomes a sweep under way.
	stepsAtOnce = 64
)

// Sweep is one request's change of many jobs. No job starts while a sweep has yet to reach it.
type Sweep struct {
	subject job.ID   // what the request names, unless it deletes
	ids     []job.ID // the jobs still to change, in order

	// check, if set, is called for every job before any is changed, and then prepare. An error cancels the changes.
	check   func(job.ID) error
	prepare func() error
	// change is called for each job, which may have ended or gone meanwhile.
	change func(job.ID) error

	deletes          bool
	withholdsSubject bool           // the array's pending elements do not start either
	list             job.DependList // the dependencies that it hands out, if any

	state     *State
	caller    access.Caller
	checked   int
	cancelled bool
	err       error // the first
}

// sweeps are those under way.
type sweeps struct {
	active []*Sweep
	steps  int // taken in this batch
}

// beginSweep takes a sweep as far as one request may. If that is to its end, it returns the outcome.
func (s *State) beginSweep(w *Sweep) error {
	for range stepsAtOnce {
		if len(w.ids) == 0 || w.cancelled {
			break
		}
		w.step()
	}
	if len(w.ids) == 0 || w.cancelled {
		return w.err
	}
	w.state = s
	s.sweeps.active = append(s.sweeps.active, w)
	// Were the scheduler left to propose them, they would keep other jobs from their nodes.
	scratch := new(job.Job)
	for _, id := range append(slices.Clip(w.ids), w.subject) {
		if s.policy.entries[id] != nil {
			p, _ := s.jobs.Get(&packed.Job{ID: id})
			s.trackEntry(p.UnpackInto(scratch))
		}
	}
	return nil
}

func (w *Sweep) checking() bool { return w.check != nil && !w.cancelled }

func (w *Sweep) step() {
	if w.checking() {
		w.err = w.check(w.ids[w.checked])
		w.checked++
		if w.err == nil && w.checked == len(w.ids) {
			w.check = nil
			w.err = w.prepare()
		}
		w.cancelled = w.err != nil
		return
	}
	id := w.ids[0]
	w.ids = w.ids[1:]
	if !w.cancelled {
		w.err = cmp.Or(w.err, w.change(id))
	}
}

// advanceSweeps gives the sweeps a step each in turn, so that a short one is not kept behind a long one.
func (s *State) advanceSweeps() {
	for all := &s.sweeps; len(all.active) > 0 && all.steps < changesPerBatch; all.steps++ {
		w := all.active[0]
		id, wasChecking := w.ids[0], w.checking()
		w.step()
		if !wasChecking {
			s.offerToScheduler(id)
		}
		all.active = all.active[1:]
		if len(w.ids) > 0 {
			all.active = append(all.active, w)
		} else {
			s.endSweep(w)
		}
	}
}

func (s *State) endSweep(w *Sweep) {
	s.offerToScheduler(w.subject)
	if w.err == nil {
		s.remember(w.caller, job.ID{})
	}
	for _, id := range s.depends.postponed {
		s.queueParent(id)
	}
	s.depends.postponed = nil
}

// offerToScheduler follows the end of a job's withholding.
func (s *State) offerToScheduler(id job.ID) {
	if j := s.record(id); j != nil && j.Phase != job.Complete && s.policy.entries[id] == nil {
		s.trackEntry(j)
	}
}

// Outcome reports whether a sweep has ended, and how. Like any input's, it holds once the batch is committed.
func (s *State) Outcome(w *Sweep) (done bool, err error) {
	switch {
	case w.state != s:
		return true, refusal.Errorf(refusal.Busy, "the server could store only part of the change")
	case len(w.ids) > 0:
		return false, nil
	}
	return true, w.err
}

func (w *Sweep) awaits(id job.ID) bool {
	_, found := slices.BinarySearchFunc(w.ids, id, job.ID.Compare)
	return found
}

// withheld reports whether a sweep keeps the job from starting.
func (s *State) withheld(id job.ID) bool {
	return slices.ContainsFunc(s.sweeps.active, func(w *Sweep) bool { return w.awaits(id) || w.withholdsSubject && w.subject == id })
}

// beingDeleted reports whether a sweep has yet to delete the job, or the array that it is an element of.
func (s *State) beingDeleted(id job.ID) bool {
	return slices.ContainsFunc(s.sweeps.active, func(w *Sweep) bool { return w.deletes && (w.awaits(id) || w.awaits(id.Array())) })
}

func (s *State) beingHandedOut(list job.DependList) bool {
	return slices.ContainsFunc(s.sweeps.active, func(w *Sweep) bool { return w.list == list })
}

// checkNoSweep keeps a change of an array from overtaking an earlier one. The client tries again.
func (s *State) checkNoSweep(id job.ID) error {
	if slices.ContainsFunc(s.sweeps.active, func(w *Sweep) bool { return w.subject == id.Array() }) {
		return refusal.Errorf(refusal.Busy, "an earlier request is still changing the elements of %s", id.Array().On(s.Name()))
	}
	return nil
}

// hasBacklog reports whether earlier batches have left work.
func (s *State) hasBacklog() bool {
	return len(s.sweeps.active) > 0 || s.dependentsDue() || s.reindex.underWay || s.policy.starts.owed
}

// renewBudgets begins the next batch.
func (s *State) renewBudgets() {
	s.sweeps.steps = 0
	s.reindex.steps = 0
	s.policy.starts.made = 0
	s.policy.starts.freed = 0
	s.depends.looks = 0
	s.alarmsHandled = 0
}
