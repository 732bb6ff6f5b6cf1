package state

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// BeforeAllJobs sorts before every job's id.
var BeforeAllJobs = job.NewID(-1)

// Listed yields the jobs that the query selects, as qstat lists them, beginning after the given id. It looks
// at only the given job if there is one, and at an array's elements if the query asks for them.
// A job is good only during its turn.
func (v *View) Listed(q api.JobQuery, only *job.Job, after job.ID, now time.Time) iter.Seq[*job.Job] {
	return func(yield func(*job.Job) bool) {
		offer := func(j *job.Job) bool { return !selects(q, j) || !inStates(q, j.State(now)) || yield(j) }
		list := func(j *job.Job) bool {
			if j.Array == nil || !q.Elements {
				return j.ID.Compare(after) <= 0 || offer(j)
			}
			if index, isElement := after.Index(); isElement && after.Array() == j.ID {
				return v.listElements(q, j, index+1, offer)
			}
			return v.listElements(q, j, 0, offer)
		}
		if only != nil {
			list(v.withSlotLimit(only))
			return
		}
		scratch := new(job.Job)
		v.jobs.AscendGreaterOrEqual(&packed.Job{ID: job.NewID(after.Number())}, func(p *packed.Job) bool {
			if _, isElement := p.ID.Index(); isElement {
				return true
			}
			if q.Events {
				return list(p.Unpack())
			}
			return list(p.Glance(scratch))
		})
	}
}

func selects(q api.JobQuery, j *job.Job) bool {
	return (q.Queue == "" || q.Queue == j.Queue) && (len(q.Owners) == 0 || spec.ListsUser(q.Owners, j.Owner, j.SubmitHost))
}

func inStates(q api.JobQuery, states ...job.State) bool {
	return q.States == "" || slices.ContainsFunc(states, func(s job.State) bool { return strings.Contains(q.States, string(s)) })
}

// listElements merges the elements that have a record with those made up from the
// array's sets, from an index on. It makes up none that the query would drop: there may be a million.
func (v *View) listElements(q api.JobQuery, array *job.Job, from int, offer func(*job.Job) bool) bool {
	a := array.Array
	var madeUp idset.Set
	if selects(q, array) && inStates(q, job.StateQueued, job.StateHeld, job.StateWaiting) {
		madeUp = a.Pending
	}
	if selects(q, array) && inStates(q, job.StateComplete) {
		madeUp = madeUp.Union(a.Cancelled)
	}
	if from > 0 {
		madeUp = madeUp.Minus(idset.Range(0, from-1))
	}
	record := v.firstRecord(array.ID.Element(from))
	offerRecordsBefore := func(end job.ID) bool {
		for record != nil && record.ID.Compare(end) < 0 {
			if !offer(record.Unpack()) {
				return false
			}
			index, _ := record.ID.Index()
			record = v.firstRecord(array.ID.Element(index + 1))
		}
		return true
	}
	beyond := beyondSlotLimit(a)
	for index := range madeUp.All() {
		e := array.Element(index)
		if beyond.Has(index) {
			e.Holds |= job.SlotLimitHold
		}
		if !offerRecordsBefore(e.ID) || !offer(e) {
			return false
		}
	}
	return offerRecordsBefore(job.NewID(array.ID.Number() + 1))
}

// firstRecord is the record with the lowest id from the given one on, or nil.
func (v *View) firstRecord(from job.ID) (first *packed.Job) {
	v.jobs.AscendGreaterOrEqual(&packed.Job{ID: from}, func(p *packed.Job) bool {
		first = p
		return false
	})
	return first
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
