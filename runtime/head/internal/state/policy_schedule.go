package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// reporter describes jobs at one moment.
type reporter struct {
	*View
	now      time.Time
	snapshot sched.Snapshot
	ranking  sched.Ranking
	factors  bool
}

func (v *View) reporter(now time.Time, factors bool) reporter {
	snapshot := v.Policy.own()
	snapshot.Usage.Refresh(sched.At(now), snapshot.Cluster)
	return reporter{v, now.In(v.Policy.policy.Zone), snapshot, snapshot.Ranking(sched.At(now)), factors}
}

// Schedule lists the unfinished jobs that the caller may see.
func (v *View) Schedule(c Caller, now time.Time, factors bool) api.Schedule {
	r, none := v.reporter(now, factors), []api.ScheduledJob{}
	s := api.Schedule{Now: r.now, Paused: r.snapshot.Paused, Active: none, Idle: none, Blocked: none}
	var line []*sched.Job
	for j := range v.Glance() {
		if j.Phase == job.Complete || size(j) == 0 || !v.Sees(c, j) {
			continue
		}
		switch described, entry := r.describe(j); {
		case j.Phase == job.Active:
			s.Active = append(s.Active, described)
		case described.Reason.Blocks():
			s.Blocked = append(s.Blocked, described)
		default:
			line, s.Idle = append(line, entry), append(s.Idle, described)
		}
	}
	s.Idle = inOrder(s.Idle, r.ranking.Before(line))
	remaining := func(j api.ScheduledJob) resource.Duration {
		return cmp.Or(j.Walltime, resource.MaxDuration) - j.Elapsed
	}
	slices.SortStableFunc(s.Active, func(a, b api.ScheduledJob) int { return cmp.Compare(remaining(a), remaining(b)) })
	for h := range v.Hosts() {
		if !h.TakesJobs() {
			continue
		}
		free, _, _ := h.Free()
		active := h.NP() - free.Len()
		s.Nodes, s.ActiveNodes = s.Nodes+1, s.ActiveNodes+min(1, active)
		s.Procs, s.ActiveProcs = s.Procs+h.NP(), s.ActiveProcs+active
	}
	return s
}

func credentialsOf(c sched.Credentials) api.JobCredentials {
	return api.JobCredentials{User: c[sched.User], Group: c[sched.Group], Account: c[sched.Account], Queue: c[sched.Queue], QOS: c[sched.QOS]}
}

func (r reporter) describe(j *job.Job) (api.ScheduledJob, *sched.Job) {
	entry := r.entry(j)
	d := api.ScheduledJob{
		ID: j.ID, Name: j.Name, JobCredentials: credentialsOf(entry.Credentials), State: mauiState(j, r.now), Holds: holdNames(j.AllHolds()),
		Procs: entry.Procs, Mem: entry.Mem, Walltime: j.Resources.Walltime, Queued: j.Queued, SystemPriority: j.SystemPriority > 0,
	}
	if j.Array != nil {
		d.Elements = size(j)
	}
	if a := j.Attempt; a != nil && j.Phase != job.Waiting {
		d.QOS, d.Started, d.Elapsed, d.CPU = j.QOS, a.Started, resource.Seconds(a.Elapsed(r.now)), resource.Seconds(a.Usage().CPU)
		d.Nodes, d.Partition = allotments(sharesOf(a)), r.Policy.policy.Partition(a.Parts[0].Node)
		d.XFactor = entry.XFactor(max(0, sched.At(a.Started)-entry.Since))
	}
	if j.Phase == job.Waiting && size(j) > 0 {
		r.describeWait(&d, j, entry)
	}
	return d, entry
}

func (r reporter) describeWait(d *api.ScheduledJob, j *job.Job, entry *sched.Job) {
	why := r.why(j, entry, r.now)
	d.Reason, d.Why = &why, why.String()
	r.Policy.read(func(plan *sched.Plan) { _, d.Reserved = plan.Booking(entry.ID) })
	d.Reserved = d.Reserved && !why.Blocks()
	aged := *entry
	if why.Rule == job.RuleEligibleLimit && !entry.Admitted {
		aged.Since = sched.At(r.now)
	}
	d.Since, d.Priority, d.XFactor = r.Policy.policy.Date(aged.Since), r.ranking.Priority(&aged), aged.XFactor(max(0, sched.At(r.now)-aged.Since))
	d.OwnPriority = entry.OwnPriority()
	if turn, taken := r.ranking.Turn(entry); taken {
		d.Turn = &api.Turn{Held: turn.Held, Kept: turn.Kept}
		if turn.Served != 0 {
			d.Turn.Served = r.Policy.policy.Date(turn.Served)
		}
	}
	if !r.factors {
		return
	}
	factors, components := r.ranking.Factors(&aged)
	for _, f := range factors {
		d.Factors = append(d.Factors, api.Factor(f))
	}
	for _, f := range components {
		d.Components = append(d.Components, api.Factor(f))
	}
}

func mauiState(j *job.Job, now time.Time) string {
	switch {
	case j.Phase == job.Complete:
		return "Completed"
	case j.Phase == job.Active:
		return map[job.State]string{job.StateRunning: "Running", job.StateSuspended: "Suspended", job.StateExiting: "Exiting"}[j.State(now)]
	case j.Array != nil && size(j) == 0:
		return "Running"
	case j.Holds&job.BatchHold != 0:
		return "BatchHold"
	case j.Holds&job.SystemHold != 0:
		return "SystemHold"
	case j.Holds == job.DeferHold:
		return "Deferred"
	case j.AllHolds() != 0:
		return "Hold"
	}
	return "Idle"
}

// Outlook explains one job.
func (v *View) Outlook(c Caller, id job.ID, now time.Time) (api.Outlook, error) {
	j, err := v.Find(id)
	if err != nil {
		return api.Outlook{}, err
	}
	if !v.Sees(c, j) {
		return api.Outlook{}, refusal.Errorf(refusal.Unauthorized, "job %s is another user's", id)
	}
	r := v.reporter(now, true)
	described, entry := r.describe(j)
	o := api.Outlook{
		Now: r.now, ScheduledJob: described, Resources: j.Resources, ExitStatus: j.ExitStatus, Comment: j.Comment,
		Equivalents: r.snapshot.Cluster.Equivalents(entry.Request),
		Flags: flags(map[string]bool{
			"RESTARTABLE": j.Rerunnable(), "PREEMPTOR": entry.Preemptor, "PREEMPTEE": entry.Preemptee,
			"DEDICATEDNODE": j.Exclusive, "INTERACTIVE": j.Interactive, "ADVRES:" + entry.Reservation: entry.Reservation != "",
		}),
	}
	if j.Attempt != nil {
		o.Starts = j.Attempt.Number
	}
	if o.Reason != nil {
		o.Estimate = r.estimate(j, maxAncestors)
	}
	return o, nil
}

func flags(set map[string]bool) (names []string) {
	for name, on := range set {
		if on {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
