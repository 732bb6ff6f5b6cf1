package query

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// BeforeAllJobs sorts before every job's id.
var BeforeAllJobs = job.NewID(-1)

// Jobs yields the jobs that the query selects, as qstat lists them, beginning after the given id. It looks
// at only the given job if there is one, and at an array's elements if the query asks for them.
// A job is good only during its turn.
func Jobs(v *state.View, q api.JobQuery, only *job.Job, after job.ID, now time.Time) iter.Seq[*job.Job] {
	return func(yield func(*job.Job) bool) {
		offer := func(j *job.Job) bool { return !selects(q, j) || !inStates(q, j.State(now)) || yield(j) }
		list := func(j *job.Job) bool {
			if j.Array == nil || !q.Elements {
				return j.ID.Compare(after) <= 0 || offer(j)
			}
			if index, isElement := after.Index(); isElement && after.Array() == j.ID {
				return listElements(v, q, j, index+1, offer)
			}
			return listElements(v, q, j, 0, offer)
		}
		if only != nil {
			list(withSlotLimit(v, only))
			return
		}
		scratch := new(job.Job)
		read := func(p *packed.Job) *job.Job { return p.UnpackInto(scratch) }
		if q.Events {
			read = (*packed.Job).Unpack
		}
		for p := range v.Records(job.NewID(after.Number())) {
			_, isElement := p.ID.Index()
			// The kind is enough to pass over most jobs. An array's elements may be in other queues than it.
			if isElement || p.Kind().Array == nil && !selects(q, p.Kind()) {
				continue
			}
			if !list(read(p)) {
				return
			}
		}
	}
}

// Job is a job as a listing has it, without its events and payload. Of a job that waits, the comment says why.
func Job(v *state.View, j *job.Job, now time.Time) api.Job {
	d := api.Job{Job: *j, State: j.State(now), Dependents: dependents(v, j.ID)}
	d.Depends = v.Graph.Unmet(j)
	d.Events, d.Remarks = nil, nil
	wording.Fill(&d.Job)
	d.Comment = comment(v, j, now)
	return d
}

func selects(q api.JobQuery, j *job.Job) bool {
	return (q.Queue == "" || q.Queue == j.Queue) && (len(q.Owners) == 0 || spec.ListsUser(q.Owners, j.Owner, j.SubmitHost))
}

func inStates(q api.JobQuery, states ...job.State) bool {
	return q.States == "" || slices.ContainsFunc(states, func(s job.State) bool { return strings.Contains(q.States, string(s)) })
}

// listElements merges the elements that have a record with those made up from the
// array's sets, from an index on. It makes up none that the query would drop: there may be a million.
func listElements(v *state.View, q api.JobQuery, array *job.Job, from int, offer func(*job.Job) bool) bool {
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
	record := firstRecord(v, array.ID.Element(from))
	offerRecordsBefore := func(end job.ID) bool {
		for record != nil && record.ID.Compare(end) < 0 {
			if !offer(record.Unpack()) {
				return false
			}
			index, _ := record.ID.Index()
			record = firstRecord(v, array.ID.Element(index+1))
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
func firstRecord(v *state.View, from job.ID) *packed.Job {
	for p := range v.Records(from) {
		return p
	}
	return nil
}

func withSlotLimit(v *state.View, j *job.Job) *job.Job {
	if index, isElement := j.ID.Index(); isElement {
		if array := v.Job(j.ID.Array()); array != nil && beyondSlotLimit(array.Array).Has(index) {
			held := *j
			held.Holds |= job.SlotLimitHold
			return &held
		}
	}
	return j
}

// beyondSlotLimit is the pending elements that wait for others to end.
func beyondSlotLimit(a *job.Array) idset.Set {
	unheld := a.Unheld()
	return unheld.Minus(unheld.Lowest(a.Room()))
}
