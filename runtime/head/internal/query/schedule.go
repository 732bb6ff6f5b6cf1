package query

import (
	"cmp"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/maui"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/counts"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// reporter describes jobs at one moment.
type reporter struct {
	*state.View
	now      time.Time
	snapshot sched.Snapshot
	ranking  sched.Ranking
	factors  bool
}

func newReporter(v *state.View, now time.Time, factors bool) reporter {
	snapshot := v.LastPass.Snapshot()
	snapshot.Usage.Refresh(sched.At(now), snapshot.Cluster)
	return reporter{v, now.In(v.LastPass.Policy.Zone), snapshot, snapshot.Ranking(sched.At(now)), factors}
}

// Schedule lists the unfinished jobs that the query selects and the caller may see. It visits no others.
func Schedule(v *state.View, c access.Caller, now time.Time, q api.ScheduleQuery) api.Schedule {
	r := newReporter(v, now, q.Factors)
	none := []api.ScheduledJob{}
	s := api.Schedule{Now: r.now, Paused: r.snapshot.Paused, Active: none, Idle: none, Blocked: none}
	probe := new(job.Job)
	wanted := func(class counts.Class) bool {
		probe.Owner, probe.Account = class.Owner, class.Account
		return (q.User == "" || q.User == class.Owner) && Sees(v, c, probe)
	}
	if q.Totals {
		s.Totals = r.totals(wanted)
	}
	var line []*sched.Job
	scratch := new(job.Job)
	for _, p := range r.listed(q, wanted) {
		j := p.UnpackInto(scratch)
		described, entry := r.describe(j)
		switch {
		case j.Phase == job.Active:
			s.Active = append(s.Active, described)
		case described.Reason.Blocks():
			s.Blocked = append(s.Blocked, described)
		default:
			s.Idle = append(s.Idle, described)
			line = append(line, entry)
		}
	}
	s.Idle = inOrder(s.Idle, r.ranking.Order(line, len(line)))
	remaining := func(j api.ScheduledJob) resource.Duration {
		return cmp.Or(j.Walltime, resource.MaxDuration) - j.Elapsed
	}
	slices.SortStableFunc(s.Active, func(a, b api.ScheduledJob) int { return cmp.Compare(remaining(a), remaining(b)) })
	for h := range v.Hosts() {
		if !h.Usable() {
			continue
		}
		active, _ := h.InUse()
		s.Nodes++
		s.ActiveNodes += min(1, active)
		s.Procs += h.NP()
		s.ActiveProcs += active
	}
	return s
}

// listed is the records of the sub-queues that the query does not leave out.
func (r reporter) listed(q api.ScheduleQuery, wanted func(counts.Class) bool) (records []*packed.Job) {
	if !q.NoActive {
		records = OfClasses(r.View, job.Active, wanted)
	}
	switch {
	case q.NoIdle && q.NoBlocked:
		return records
	case !q.NoIdle && !q.NoBlocked:
		return append(records, OfClasses(r.View, job.Waiting, wanted)...)
	}
	var ids []job.ID
	for jobs := range r.waiting(wanted) {
		if jobs.why.Blocks() == q.NoIdle {
			ids = slices.AppendSeq(ids, jobs.ids)
		}
	}
	return append(records, recordsOf(r.View, ids)...)
}

func (r reporter) totals(wanted func(counts.Class) bool) *api.ScheduleTotals {
	t := new(api.ScheduleTotals)
	for class := range r.Counts.Classes(job.Active) {
		if wanted(class) {
			t.Active += class.Jobs
		}
	}
	var procSeconds float64 // whole numbers, so that the order of the classes does not show
	for a := range r.waiting(wanted) {
		if a.why.Blocks() {
			t.Blocked += a.jobs
			continue
		}
		t.Idle += a.jobs
		procSeconds += float64(a.jobs*a.entry.Procs) * float64(maui.Walltime(a.first.Resources.Walltime))
	}
	t.Backlog = procSeconds / 3600
	return t
}

func credentialsOf(c sched.Credentials) api.JobCredentials {
	return api.JobCredentials{User: c[sched.User], Group: c[sched.Group], Account: c[sched.Account], Queue: c[sched.Queue], QOS: c[sched.QOS]}
}

func (r reporter) describe(j *job.Job) (api.ScheduledJob, *sched.Job) {
	entry := r.Entry(j)
	d := api.ScheduledJob{
		ID: j.ID, Name: j.Name, JobCredentials: credentialsOf(entry.Credentials), State: maui.JobState(j, r.now), Holds: j.AllHolds().Names(),
		Procs: entry.Procs, Mem: entry.Mem, Walltime: j.Resources.Walltime, Queued: j.Queued, SystemPriority: j.SystemPriority > 0,
	}
	if r.factors && j.Phase != job.Complete {
		for _, s := range entry.Indirect() {
			d.CountsAgainst = append(d.CountsAgainst, s.String())
		}
	}
	if j.Array != nil {
		d.Elements = j.Size()
	}
	if a := j.Attempt; a != nil && j.Phase != job.Waiting {
		d.QOS = j.QOS
		d.Started = a.Started
		d.Elapsed = resource.Seconds(a.Elapsed(r.now))
		d.CPU = resource.Seconds(a.Usage().CPU)
		d.Nodes = allotments(state.Shares(a))
		d.Partition = r.LastPass.Policy.Partition(a.Parts[0].Node)
		d.XFactor = entry.XFactor(max(0, sched.At(a.Started)-entry.Since))
	}
	if j.Phase == job.Waiting && j.Size() > 0 {
		r.describeWait(&d, j, entry)
	}
	return d, entry
}

func (r reporter) describeWait(d *api.ScheduledJob, j *job.Job, entry *sched.Job) {
	why := whyWaiting(r.View, j, entry, r.now)
	d.Reason = &why
	d.Why = why.String()
	r.LastPass.Forecast(func(plan *sched.Plan) { _, d.Reserved = plan.Booking(entry.ID) })
	d.Reserved = d.Reserved && !why.Blocks() && r.element(j, entry).Ahead == 0
	aged := *entry
	if why.Rule == job.RuleEligibleLimit && !entry.Admitted {
		aged.Since = sched.At(r.now)
	}
	d.Since = r.LastPass.Policy.Date(aged.Since)
	d.Priority = r.ranking.Priority(&aged)
	d.XFactor = aged.XFactor(max(0, sched.At(r.now)-aged.Since))
	d.OwnPriority = entry.OwnPriority()
	if turn, taken := r.ranking.Turn(entry); taken {
		d.Turn = &api.Turn{Held: turn.Held, Kept: turn.Kept, Heavy: turn.Heavy}
		if turn.Served != 0 {
			d.Turn.Served = r.LastPass.Policy.Date(turn.Served)
		}
	}
	if !r.factors {
		return
	}
	for _, level := range r.ranking.Levels(entry) {
		d.Accounts = append(d.Accounts, api.AccountLevel(level))
	}
	factors, components := r.ranking.Factors(&aged)
	for _, f := range factors {
		d.Factors = append(d.Factors, api.Factor(f))
	}
	for _, f := range components {
		d.Components = append(d.Components, api.Factor(f))
	}
}

// Describe gives a few jobs as showq has them.
func Describe(v *state.View, now time.Time, jobs ...*job.Job) []api.ScheduledJob {
	r := newReporter(v, now, true)
	described := make([]api.ScheduledJob, len(jobs))
	for i, j := range jobs {
		described[i], _ = r.describe(j)
	}
	return described
}

// inOrder is the items at the given places.
func inOrder[T any](items []T, places []int) []T {
	sorted := make([]T, len(items))
	for i, place := range places {
		sorted[i] = items[place]
	}
	return sorted
}
