package state

import (
	"iter"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Listed yields the jobs as qstat lists them: with each array as one job, or as its elements.
func (v *View) Listed(elements bool) iter.Seq[*job.Job] {
	return func(yield func(*job.Job) bool) {
		for j := range v.Jobs() {
			if _, isElement := j.ID.Index(); isElement {
				continue
			}
			if j.Array == nil || !elements {
				if !yield(j) {
					return
				}
				continue
			}
			for e := range v.ListedElements(j) {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// ListedElements yields an array's elements in order, making up those without a record.
func (v *View) ListedElements(array *job.Job) iter.Seq[*job.Job] {
	return func(yield func(*job.Job) bool) {
		a, beyond := array.Array, beyondSlotLimit(array.Array)
		for index := range a.Indices.All() {
			var e *job.Job
			if a.Pending.Has(index) || a.Cancelled.Has(index) {
				if e = array.Element(index); beyond.Has(index) {
					e.Holds |= job.SlotLimitHold
				}
			} else {
				e = v.record(array.ID.Element(index))
			}
			if e != nil && !yield(e) {
				return
			}
		}
	}
}

// beyondSlotLimit is the pending elements that wait for others to end.
func beyondSlotLimit(a *job.Array) idset.Set {
	unheld := a.Unheld()
	return unheld.Minus(unheld.Lowest(a.Room()))
}

// Count counts the listed jobs by state, in all and by queue.
func (v *View) Count(now time.Time) (all api.Counts, byQueue map[string]api.Counts) {
	byQueue = map[string]api.Counts{}
	for j := range v.Jobs() {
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
