package query

import (
	"iter"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Records is Jobs for a listing of briefs: it has each array, and the elements that have a record.
func (b *Briefer) Records(v *state.View, q api.JobQuery, only *job.Job, after job.ID, now time.Time) iter.Seq[*job.Job] {
	if only != nil && only.Array == nil {
		return Jobs(v, q, only, after, now)
	}
	from := after
	if only != nil && only.ID.Compare(after) > 0 {
		from = only.ID
	}
	return func(yield func(*job.Job) bool) {
		scratch := new(job.Job)
		wantsComplete := inStates(q, job.StateComplete)
		for p := range v.Records(from) {
			if only != nil && p.ID.Number() != only.ID.Number() {
				return
			}
			if p.ID == after || !wantsComplete && p.Kind().Phase == job.Complete {
				continue
			}
			b.kind = p.Kind()
			j := p.UnpackInto(scratch)
			if selects(q, j) && inStates(q, j.State(now)) && !yield(j) {
				return
			}
		}
	}
}

// Briefer describes the jobs of one listing, in order. It keeps no view.
type Briefer struct {
	previous *api.Traits
	// kind is that of the job that Records is yielding, if it has a record.
	kind *job.Job
	// last is the last job in line whose priority was worked out. The next is often like it.
	last struct {
		kind     *job.Job
		asks     [2]resource.List
		times    [2]int64
		entry    sched.Job
		priority int64
	}
	// ranking is made when the first job needs it, from pass.
	ranking sched.Ranking
	pass    *state.Pass
	// nodes and procs are those of resources, which the next job is likely to ask for too.
	resources    resource.List
	nodes, procs int
	// widest is the processors of the largest node, once a job has needed it.
	widest int
}

// Brief describes a job, in detail if asked.
func (b *Briefer) Brief(v *state.View, j *job.Job, now time.Time, detailed bool) api.JobBrief {
	brief := api.JobBrief{ID: j.ID, Name: j.BaseName(), Array: j.Array}
	if detailed {
		brief.Detail = &api.JobDetail{Job: *j}
		d := &brief.Detail.Job
		d.Depends = v.Graph.Unmet(j)
		d.Array, d.Events, d.Remarks = nil, nil, nil
	}
	t := api.Traits{Owner: j.Owner, Queue: j.Queue, State: j.State(now), Holds: j.Holds, Exit: j.Exit, Walltime: j.Resources.Walltime}
	if a := j.Attempt; a != nil && j.Phase != job.Waiting {
		t.Stopping = j.Phase == job.Active && a.Stop != nil
		t.NodeCount = len(a.Parts)
		t.Procs = a.Procs()
		brief.Elapsed = resource.Seconds(a.Elapsed(now))
		for _, p := range a.Parts {
			brief.Nodes = append(brief.Nodes, p.Node)
		}
	} else {
		b.measure(v, j)
		t.NodeCount = b.nodes
		t.Procs = b.procs
	}
	if j.Phase == job.Waiting && j.Size() > 0 {
		b.describeWait(v, j, now, &t, brief.Detail)
	}
	if b.previous == nil || !sameTraits(*b.previous, t) {
		b.previous = new(t)
		brief.Traits = b.previous
	}
	return brief
}

func sameTraits(a, b api.Traits) bool {
	if a.Exit != nil && b.Exit != nil && *a.Exit == *b.Exit {
		a.Exit = b.Exit
	}
	return a == b
}

// measure counts a job's processors, and the fewest nodes that could hold them.
func (b *Briefer) measure(v *state.View, j *job.Job) {
	if b.nodes > 0 && b.resources == j.Resources {
		return
	}
	shape, _ := j.Resources.Shape() // no job with a bad one is admitted
	b.resources = j.Resources
	b.procs = shape.Procs()
	b.nodes = 0
	for _, c := range shape {
		each := 1
		if c.Packed && c.Count > 1 {
			each = max(1, b.widestNode(v)/max(1, c.Procs))
		}
		b.nodes += (c.Count + each - 1) / each
	}
}

func (b *Briefer) widestNode(v *state.View) int {
	if b.widest == 0 {
		for h := range v.Hosts() {
			if h.Node != nil {
				b.widest = max(b.widest, h.NP())
			}
		}
	}
	return b.widest
}

// describeWait takes a nil detail.
func (b *Briefer) describeWait(v *state.View, j *job.Job, now time.Time, t *api.Traits, detail *api.JobDetail) {
	isHeld := j.Holds&^job.SlotLimitHold != 0
	t.Wait.Rule = job.RuleHeld
	if isHeld && detail == nil {
		return
	}
	entry, priority := b.rank(v, j, now)
	if detail != nil {
		detail.Job.QOS = entry.Credentials[sched.QOS]
	}
	if isHeld {
		return
	}
	t.Priority = priority
	why := v.WhyNotInLine(j, now)
	behind := false
	if why.Rule == "" {
		v.LastPass.Forecast(func(plan *sched.Plan) {
			why = whyInLine(v, plan, entry)
			for i := range plan.Reserved {
				booking := &plan.Reserved[i]
				if booking.Job.ID == entry.ID && !why.Blocks() {
					describeBooking(v, *booking, detail)
					return
				}
				behind = behind || booking.Job.Credentials[sched.Queue] == j.Queue
			}
		})
	}
	t.Wait = api.Wait{Rule: why.Rule, Measure: why.Measure, Unmeetable: j.Unmeetable != nil, Behind: behind}
}

// rank gives a job's entry, which is good until the next call, and its priority.
// Jobs of one kind and size that began to wait in the same second differ only in their id and place.
func (b *Briefer) rank(v *state.View, j *job.Job, now time.Time) (*sched.Job, int64) {
	if b.pass != v.LastPass {
		b.pass = v.LastPass
		b.ranking = newReporter(v, now, false).ranking
		b.last.kind = nil
	}
	last := &b.last
	times := [2]int64{j.Queued.Unix(), j.Admitted.Unix()}
	if b.kind != nil && b.kind == last.kind && times == last.times && j.Resources == last.asks[0] && j.Asked == last.asks[1] {
		last.entry.ID = j.ID
		last.entry.Place = j.Queued.UnixNano()
		return &last.entry, last.priority
	}
	last.kind = b.kind
	last.asks = [...]resource.List{j.Resources, j.Asked}
	last.times = times
	last.entry = *v.Entry(j)
	last.priority = b.ranking.Priority(&last.entry)
	return &last.entry, last.priority
}

func describeBooking(v *state.View, booking sched.Booking, detail *api.JobDetail) {
	if detail == nil || booking.Start >= sched.Unknown {
		return
	}
	detail.Start = v.LastPass.Policy.Date(booking.Start + booking.Grace)
	for _, share := range booking.Shares {
		detail.Reserved = append(detail.Reserved, share.Node)
	}
}
