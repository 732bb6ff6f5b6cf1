package query

import (
	"math"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// maxAncestors is how many of the jobs that a job depends on, directly or not, one estimate follows.
const maxAncestors = 8

// What an estimate from playing the scheduler forward rests on.
const (
	wholeWalltimes = "if every job uses its whole walltime and none arrives"
	withoutEnd     = "it waits for something that has no end, such as a job without a walltime"
	tooManyAhead   = "at the earliest; too many jobs are ahead of it to say more"
)

func (r reporter) estimate(j *job.Job, ancestors int) *api.Estimate {
	entry := r.Entry(j)
	element := r.element(j, entry)
	switch why := whyWaiting(r.View, j, entry, r.now); why.Rule {
	case job.RuleHeld, job.RuleRouting, job.RuleQueueStopped, job.RuleImpossible, job.RuleNodesDown, job.RuleOutdatedMoms:
		return &api.Estimate{Basis: why.String()}
	case job.RuleDependency:
		if start := r.afterParents(j, ancestors); !start.IsZero() {
			return r.behindElements(start, "at the earliest, if the jobs that it depends on use their whole walltime", element)
		}
		return &api.Estimate{Basis: why.String()}
	case job.RuleStartTime:
		return r.behindElements(why.Until, "at the earliest", element)
	case job.RuleSlotLimit:
		if element.Ahead == 0 || element.SlotLimit == 0 {
			return r.nextSlot(entry.ID.Array())
		}
	}
	return r.planned(entry, element)
}

// element places a waiting element that has no record among those of its array, which start in the order of their indices.
// For any other job, none is ahead.
func (r reporter) element(j *job.Job, entry *sched.Job) sched.Element {
	e := sched.Element{Array: entry}
	index, isElement := j.ID.Index()
	if !isElement || !entry.ID.IsArray() {
		return e
	}
	array := r.Job(entry.ID).Array
	e.Ahead = array.Unheld().Intersect(idset.Range(0, index-1)).Len()
	if array.SlotLimit != nil {
		e.SlotLimit = *array.SlotLimit
	}
	return e
}

// planned is the estimate for a job that is in the scheduler's line.
func (r reporter) planned(entry *sched.Job, element sched.Element) *api.Estimate {
	var booking sched.Booking
	var booked bool
	r.LastPass.Forecast(func(plan *sched.Plan) { booking, booked = plan.Booking(entry.ID) })
	now, paused := sched.At(r.now), r.snapshot.Paused != ""
	e, basis := sched.Estimate{Start: max(now, booking.Start+booking.Grace), Shares: booking.Shares}, "reserved; sooner if running jobs end early"
	if !booked || paused || element.Ahead > 0 {
		e, basis = r.LastPass.Snapshot().EstimateElement(now, element), wholeWalltimes
	}
	switch {
	case e.Start >= sched.Unknown:
		return &api.Estimate{Basis: withoutEnd}
	case e.AtLeast:
		basis = tooManyAhead
	case paused:
		basis = "if scheduling resumes now"
	}
	estimate := &api.Estimate{Start: r.LastPass.Policy.Date(e.Start), Basis: basis, Nodes: allotments(e.Shares)}
	if len(e.Shares) > 0 {
		estimate.Partition = r.LastPass.Policy.Partition(e.Shares[0].Node)
	}
	return estimate
}

// Trial plays the scheduler forward with a job that has been admitted but not queued.
func Trial(v *state.View, j *job.Job, now time.Time) *api.Trial {
	entry := v.Entry(j)
	entry.ID = job.NewID(math.MaxInt64 >> 2) // its own number may have been taken since
	t := &api.Trial{Queue: j.Queue, Procs: entry.Procs}
	if !v.Settings.Spec.Queues[j.Queue].Started {
		t.Basis = "its queue is stopped"
		return t
	}
	if j.Groups != nil {
		t.Basis = "no destination of its routing queue takes it now"
		return t
	}
	if j.After.After(now) {
		now = j.After
	}
	snapshot := v.LastPass.Snapshot()
	snapshot.Cluster.Add(entry)
	e := snapshot.Estimate(sched.At(now), entry.ID)
	if e.Start >= sched.Unknown {
		t.Basis = withoutEnd
		return t
	}
	t.Estimate = api.Estimate{Start: v.LastPass.Policy.Date(e.Start), Basis: wholeWalltimes, Nodes: allotments(e.Shares)}
	if e.AtLeast {
		t.Basis = tooManyAhead
	}
	return t
}

// afterParents is when the last dependency should be met, or zero if one of them has no date.
func (r reporter) afterParents(j *job.Job, ancestors int) (last time.Time) {
	if j.Awaited > 0 || j.Unmeetable != nil || r.Graph.Size(j.DependLists...) > ancestors {
		return time.Time{}
	}
	depends := r.Graph.Unmet(j)
	for _, d := range depends {
		var met time.Time
		switch parent := r.Job(d.On); {
		case d.Any || d.Delay > 0 || parent == nil || parent.Array != nil || parent.Resources.Walltime == 0:
		case parent.Phase == job.Active:
			met = describeRun(parent).End
		case parent.Phase == job.Waiting:
			met = r.estimate(parent, ancestors/len(depends)-1).Start
			if !met.IsZero() && d.Type != job.After && d.Type != job.AfterBegun {
				met = met.Add(parent.Resources.Walltime.Std())
			}
		}
		if met.IsZero() {
			return met
		}
		if met.After(last) {
			last = met
		}
	}
	return last
}

func (r reporter) nextSlot(array job.ID) *api.Estimate {
	e := &api.Estimate{Basis: "it has no date until its array has a free slot"}
	for j := range r.Elements(array) {
		if j.Phase == job.Active && j.Resources.Walltime > 0 {
			e.Start, e.Basis = earlier(e.Start, describeRun(j).End), "when its array next has a free slot, if no element ends early"
		}
	}
	return e
}
