package state

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// maxRanges bounds the sets of one array, and with them the size of its record.
const maxRanges = 50_000

// countElement carries an element's change from old, which is nil if it had no record, into its array.
func (s *State) countElement(old, e *job.Job) {
	before := s.record(e.ID.Array())
	j := edit(before)
	a := j.Array
	if index, _ := e.ID.Index(); old == nil {
		takePending(a, idset.Of(index))
	}
	addElement(a, old, -1)
	addElement(a, e, +1)
	noteFailure(a, e)
	if e.Exit != nil && !e.Succeeded() && a.FirstFailedExit == nil {
		a.FirstFailedExit = e.Exit
	}
	if old != nil && progress(a) == progress(before.Array) {
		return
	}
	if a.Started == 1 && before.Array.Started == 0 {
		s.note(j, job.Event{Kind: job.EventFirstElementStarted})
		s.notify(j, job.NoticeBegun)
	}
	s.save(j)
}

func progress(a *job.Array) [4]int { return [4]int{a.Running, a.Started, a.Succeeded, a.Failed} }

func addElement(a *job.Array, e *job.Job, n int) {
	switch {
	case e == nil:
		return
	case e.Phase != job.Complete:
		a.Unfinished += n
	case e.Succeeded():
		a.Succeeded += n
	default:
		a.Failed += n
	}
	if e.Phase == job.Active {
		a.Running += n
	}
	if e.Attempt != nil {
		a.Started += n
	}
}

// takePending removes elements from the sets of those without a record.
func takePending(a *job.Array, indices idset.Set) {
	a.Pending = a.Pending.Minus(indices)
	changeHeld(a, ^job.Holds(0), func(held idset.Set) idset.Set { return held.Minus(indices) })
}

// changeHeld changes the set of elements under each of the given kinds of hold.
func changeHeld(a *job.Array, kinds job.Holds, change func(idset.Set) idset.Set) {
	var held []job.HeldElements
	for hold := job.SystemHold; hold < job.SlotLimitHold; hold <<= 1 {
		var indices idset.Set
		if i := slices.IndexFunc(a.Held, func(h job.HeldElements) bool { return h.Hold == hold }); i >= 0 {
			indices = a.Held[i].Indices
		}
		if kinds&hold != 0 {
			indices = change(indices)
		}
		if !indices.IsZero() {
			held = append(held, job.HeldElements{Hold: hold, Indices: indices})
		}
	}
	a.Held = held
}

// completeIfNoElementLeft completes an array that has no element left. It succeeds only if they all did.
func (s *State) completeIfNoElementLeft(j *job.Job) {
	a := j.Array
	if j.Phase == job.Complete || !a.Pending.IsZero() || a.Unfinished > 0 {
		return
	}
	exit := a.FirstFailedExit
	if a.Succeeded == a.Indices.Len() {
		exit = &job.Exit{}
	}
	s.complete(j, exit)
	ended := s.note(j, job.Event{Kind: job.EventArrayEnded, Succeeded: a.Succeeded, Failed: a.Failed, Cancelled: a.Cancelled.Len()})
	if a.Started > 0 {
		s.notify(j, job.NoticeEnded, ended)
	}
}

// Startable is how many jobs the scheduler may start from a record now: none or
// one for a job or an element, and any number for an array.
func (s *State) Startable(j *job.Job) int {
	if !s.readyToStart(j) || s.unrouted[j.ID] || s.withheld(j.ID) {
		return 0
	}
	if j.Array != nil {
		return min(j.Array.Unheld().Len(), j.Array.Room())
	}
	if _, isElement := j.ID.Index(); isElement {
		return min(1, s.record(j.ID.Array()).Array.Room())
	}
	return 1
}

// selection is what a command on a job, an array or some of its elements applies to.
type selection struct {
	records []job.ID // unfinished jobs and elements with a record of their own, in order
	array   *job.Job // nil unless pending elements are selected, or the whole array
	pending idset.Set
	whole   bool
}

func (s *State) selectJobs(c access.Caller, id job.ID, indices idset.Set) (selection, error) {
	j, err := s.overseen(c, id)
	switch index, isElement := id.Index(); {
	case err != nil:
		return selection{}, err
	case !indices.IsZero() && !id.IsArray():
		return selection{}, refusal.Errorf(refusal.BadArray, "-t needs a whole array, and %s is not one", id.On(s.Name()))
	case isElement && s.record(id) == nil:
		j = s.record(id.Array())
		indices = idset.Of(index)
	case !id.IsArray():
		return selection{records: []job.ID{id}}, nil
	}

	sel := selection{whole: indices.IsZero()}
	if sel.whole {
		indices = j.Array.Indices
	} else if ranges(j.Array)+3*indices.Ranges() > maxRanges {
		return sel, refusal.Errorf(refusal.BadArray, "the array would fall into more than %d ranges", maxRanges)
	}
	sel.pending = j.Array.Pending.Intersect(indices)
	if sel.whole || !sel.pending.IsZero() {
		sel.array = j
	}
	sel.records = s.recordsAmong(j.ID, indices)
	if sel.array == nil && sel.records == nil {
		return sel, refusal.Errorf(refusal.BadArray, "%s has no unfinished element among %.80s", id.On(s.Name()), indices)
	}
	return sel, s.checkOversight(c, j, sel.records)
}

// recordsAmong lists an array's unfinished elements that have a record and one of the indices.
func (s *State) recordsAmong(array job.ID, indices idset.Set) (ids []job.ID) {
	first, last := indices.Bounds()
	for id := range s.unfinishedElements(array, first, last) {
		if index, _ := id.Index(); indices.Has(index) {
			ids = append(ids, id)
		}
	}
	return ids
}

func ranges(a *job.Array) int {
	n := a.Pending.Ranges() + a.Cancelled.Ranges()
	for _, h := range a.Held {
		n += h.Indices.Ranges()
	}
	return n
}
