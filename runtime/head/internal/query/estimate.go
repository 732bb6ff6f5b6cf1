package query

import (
	"math"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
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
		if start, likely := r.afterParents(j, ancestors); !start.IsZero() {
			basis := "at the earliest, if the jobs that it depends on use their whole walltime"
			return r.joiningLater(later(start, j.After), later(likely, j.After), basis, element)
		}
		return &api.Estimate{Basis: why.String()}
	case job.RuleStartTime:
		return r.joiningLater(why.Until, why.Until, "at the earliest", element)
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
	if r.Reindexing {
		return &api.Estimate{Basis: reindexing}
	}
	var booking sched.Booking
	var booked bool
	r.LastPass.Forecast(func(plan *sched.Plan) { booking, booked = plan.Booking(entry.ID) })
	now, paused := sched.At(r.now), r.snapshot.Paused != ""
	e, basis := sched.Estimate{Start: max(now, booking.Start+booking.Grace), Shares: booking.Shares}, r.reservedBasis()
	if !booked || paused || element.Ahead > 0 {
		e, basis = r.forPlay().EstimateElement(now, element), wholeWalltimes
	}
	switch {
	case e.Start >= sched.Unknown:
		return &api.Estimate{Likely: r.likelyStart(element, e), Basis: withoutEnd}
	case e.AtLeast:
		basis = tooManyAhead
	case paused:
		basis = "if scheduling resumes now"
	}
	estimate := &api.Estimate{Start: r.LastPass.Policy.Date(e.Start), Likely: r.likelyStart(element, e), Basis: basis, Nodes: allotments(e.Shares)}
	if len(e.Shares) > 0 {
		estimate.Partition = r.LastPass.Policy.Partition(e.Shares[0].Node)
	}
	return estimate
}

// forPlay is a snapshot to use up.
func (r reporter) forPlay() sched.Snapshot {
	snapshot := r.LastPass.Snapshot()
	snapshot.Allowance = r.snapshot.Allowance
	return snapshot
}

// reservedBasis says what may move a reserved start.
func (r reporter) reservedBasis() string {
	settings := &r.Settings.Spec.Scheduler
	if settings.Policy == spec.Responsive && !settings.KeepReservations {
		return "reserved; sooner if running jobs end early, later if smaller jobs go first"
	}
	return "reserved; sooner if running jobs end early"
}

// likelyStart is zero if it has no date, or if too many jobs are ahead.
func (r reporter) likelyStart(element sched.Element, worstCase sched.Estimate) time.Time {
	if worstCase.AtLeast {
		return time.Time{}
	}
	likely := r.forPlay().Likely(sched.At(r.now), element)
	if !likely.Dated() {
		return time.Time{}
	}
	return r.LastPass.Policy.Date(min(likely.Start, worstCase.Start))
}

// likelyRun is how long a job with a walltime will probably run in all.
func (r reporter) likelyRun(j *job.Job, worked time.Duration) time.Duration {
	return time.Duration(r.snapshot.Usage.Past.LikelyRun(r.Entry(j).Request, sched.Time(worked/time.Second))) * time.Second
}

// ends is when a running job with a walltime ends at the latest, and when it probably does.
// One that is suspended is taken to go on now, and one that is exiting or past its walltime to end now.
func (r reporter) ends(j *job.Job) (latest, likely time.Time) {
	worked, walltime := j.Attempt.Elapsed(r.now), j.Resources.Walltime.Std()
	if j.Attempt.Result != nil || worked >= walltime {
		return r.now, r.now
	}
	since := r.now.Add(-worked)
	return since.Add(walltime), later(since.Add(r.likelyRun(j, worked)), r.now)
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
	if v.Reindexing {
		t.Basis = reindexing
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

// afterParents is when the last dependency is met at the latest, and when it probably is. Both are zero if one has no date.
func (r reporter) afterParents(j *job.Job, ancestors int) (last, likely time.Time) {
	if j.Awaited > 0 || j.Unmeetable != nil || r.Graph.Size(j.DependLists...) > ancestors {
		return time.Time{}, time.Time{}
	}
	depends := r.Graph.Unmet(j)
	for _, d := range depends {
		var met, likelyMet time.Time
		switch parent := r.Job(d.On); {
		case d.Any || d.Delay > 0 || parent == nil || parent.Array != nil || parent.Resources.Walltime == 0:
		case parent.Owner != j.Owner && !r.Settings.Spec.Server.QueryOtherJobs: // the date would give away its walltime
		case parent.Phase == job.Active:
			met, likelyMet = r.ends(parent)
		case parent.Phase == job.Waiting:
			e := r.estimate(parent, ancestors/len(depends)-1)
			met = e.Start
			likelyMet = earlier(e.Likely, e.Start)
			if !met.IsZero() && d.Type != job.After && d.Type != job.AfterBegun {
				met = met.Add(parent.Resources.Walltime.Std())
				likelyMet = likelyMet.Add(r.likelyRun(parent, 0))
			}
		}
		if met.IsZero() {
			return time.Time{}, time.Time{}
		}
		last = later(last, met)
		likely = later(likely, likelyMet)
	}
	return last, likely
}

func (r reporter) nextSlot(array job.ID) *api.Estimate {
	e := &api.Estimate{Basis: "it has no date until its array has a free slot"}
	for j := range r.Elements(array) {
		if j.Phase == job.Active && j.Resources.Walltime > 0 {
			latest, likely := r.ends(j)
			e.Start = earlier(e.Start, latest)
			e.Likely = earlier(e.Likely, likely)
			e.Basis = "when its array next has a free slot, if no element ends early"
		}
	}
	return e
}
