package state

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Listed yields the jobs that the query selects, as qstat lists them. It looks at
// only the given job if there is one, and at an array's elements if the query asks for them.
// A job is good only during its turn.
func (v *View) Listed(q api.JobQuery, only *job.Job, now time.Time) iter.Seq[*job.Job] {
	return func(yield func(*job.Job) bool) {
		offer := func(j *job.Job) bool { return !selects(q, j) || !inStates(q, j.State(now)) || yield(j) }
		list := func(j *job.Job) bool {
			if j.Array != nil && q.Elements {
				return v.listElements(q, j, offer)
			}
			return offer(j)
		}
		if only != nil {
			list(v.withSlotLimit(only))
			return
		}
		jobs := v.Glance()
		if q.Events {
			jobs = v.Jobs()
		}
		for j := range jobs {
			if _, isElement := j.ID.Index(); !isElement && !list(j) {
				return
			}
		}
	}
}

func selects(q api.JobQuery, j *job.Job) bool {
	return (q.Queue == "" || q.Queue == j.Queue) && (len(q.Owners) == 0 || spec.ListsUser(q.Owners, j.Owner, j.SubmitHost))
}

func inStates(q api.JobQuery, states ...job.State) bool {
	return q.States == "" || slices.ContainsFunc(states, func(s job.State) bool { return strings.Contains(q.States, string(s)) })
}

// listElements merges the elements that have a record with those made up from the
// array's sets. It makes up none that the query would drop: there may be a million.
func (v *View) listElements(q api.JobQuery, array *job.Job, offer func(*job.Job) bool) bool {
	a := array.Array
	var madeUp idset.Set
	if selects(q, array) && inStates(q, job.StateQueued, job.StateHeld, job.StateWaiting) {
		madeUp = a.Pending
	}
	if selects(q, array) && inStates(q, job.StateComplete) {
		madeUp = madeUp.Union(a.Cancelled)
	}
	records, beyond := slices.Collect(v.Elements(array.ID)), beyondSlotLimit(a)
	for index := range madeUp.All() {
		e := array.Element(index)
		if beyond.Has(index) {
			e.Holds |= job.SlotLimitHold
		}
		for ; len(records) > 0 && records[0].ID.Compare(e.ID) < 0; records = records[1:] {
			if !offer(records[0]) {
				return false
			}
		}
		if !offer(e) {
			return false
		}
	}
	return !slices.ContainsFunc(records, func(e *job.Job) bool { return !offer(e) })
}

func (v *View) withSlotLimit(j *job.Job) *job.Job {
	if index, isElement := j.ID.Index(); isElement {
		if array := v.record(j.ID.Array()); array != nil && beyondSlotLimit(array.Array).Has(index) {
			j = edit(j)
			j.Holds |= job.SlotLimitHold
		}
	}
	return j
}

// beyondSlotLimit is the pending elements that wait for others to end.
func beyondSlotLimit(a *job.Array) idset.Set {
	unheld := a.Unheld()
	return unheld.Minus(unheld.Lowest(a.Room()))
}

// Count counts the listed jobs by state, in all and by queue.
func (v *View) Count(now time.Time) (all api.Counts, byQueue map[string]api.Counts) {
	byQueue = map[string]api.Counts{}
	for j := range v.Glance() {
		c := byQueue[j.Queue]
		count(&c, j, now)
		count(&all, j, now)
		byQueue[j.Queue] = c
	}
	return all, byQueue
}

func count(c *api.Counts, j *job.Job, now time.Time) {
	n := 1
	if a := j.Array; a != nil {
		n = min(a.Unheld().Len(), a.Room())
		c.Held += a.Pending.Len() - n
		c.Complete += a.Cancelled.Len()
		pending := *j
		pending.Array, j = nil, &pending
	}
	switch j.State(now) {
	case job.StateQueued:
		c.Queued += n
	case job.StateHeld:
		c.Held += n
	case job.StateWaiting:
		c.Waiting += n
	case job.StateExiting:
		c.Exiting += n
	case job.StateComplete:
		c.Complete += n
	case job.StateRunning, job.StateSuspended:
		c.Running++
		c.AssignedNodes += len(j.Attempt.Parts)
		for _, p := range j.Attempt.Parts {
			c.AssignedMem += p.Mem
		}
	}
}
