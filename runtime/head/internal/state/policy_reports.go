package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// shownPeriods is how many periods of a standing reservation are listed.
const shownPeriods = 2

// Reservations lists what is spoken for, by running jobs, waiting jobs, operators and the configuration.
func (v *View) Reservations(c Caller, now time.Time) api.Reservations {
	p := v.Policy.policy
	list := []api.Reservation{}
	for j := range v.Glance() {
		if j.Phase == job.Active && j.Attempt.Suspended.IsZero() && v.Sees(c, j) {
			list = append(list, describeRun(j))
		}
	}
	v.Policy.read(func(plan *sched.Plan) {
		for _, b := range plan.Reserved {
			if j := v.record(b.Job.ID); v.Sees(c, j) {
				start := max(b.Start, sched.At(now))
				list = append(list, api.Reservation{
					ID: j.ID.String(), Kind: api.ReservedByJob, User: j.Owner,
					Start: p.Date(start), End: p.Date(start + b.Job.Walltime), Nodes: allotments(b.Shares),
				})
			}
		}
	})
	for _, res := range v.Policy.snapshot.Reservations {
		spans := slices.DeleteFunc(slices.Clone(res.Spans), func(s sched.Span) bool { return s.To <= sched.At(now) })
		for _, span := range spans[:min(len(spans), shownPeriods)] {
			span.From = cmp.Or(span.From, sched.At(v.Settings.Changed))
			list = append(list, v.describeReservation(p, res, span))
		}
	}
	return api.Reservations{Now: now.In(p.Zone), Reservations: list}
}

// Gaps is the room that a job could have at once.
func (v *View) Gaps(c Caller, q *api.GapQuery, now time.Time) (api.Gaps, error) {
	p := v.Policy.policy
	j := &job.Job{Owner: cmp.Or(q.User, c.Name), Options: job.Options{Group: q.Group, Account: q.Account, Queue: q.Queue, Resources: q.Resources}}
	if j.Owner == c.Name {
		j.Group = cmp.Or(j.Group, cmp.Or(c.GroupNames()...))
	}
	if _, exists := p.Queues[q.Queue]; q.Queue != "" && !exists {
		return api.Gaps{}, refusal.Errorf(refusal.UnknownQueue, "there is no queue %.80s", q.Queue)
	}
	if err := q.Resources.Check(); err != nil {
		return api.Gaps{}, refusal.Errorf(refusal.BadValue, "%v", err)
	}
	j.Resources.QOS, j.Resources.Walltime = q.QOS, 1
	request := p.Request(j)
	if request.Flaw != nil {
		return api.Gaps{}, refusal.Errorf(refusal.BadValue, "%v", request.Flaw)
	}
	gaps := api.Gaps{Now: now.In(p.Zone), JobCredentials: credentialsOf(request.Credentials), Gaps: []api.Gap{}}
	for _, gap := range sched.Forecast(sched.At(now), v.Policy.own(), p).Gaps(request, q.Anyone) {
		g := api.Gap{Length: resource.Duration(gap.Length % sched.Unknown), Nodes: allotments(gap.Shares)}
		for _, share := range gap.Shares {
			g.Procs += share.Procs
		}
		gaps.Gaps = append(gaps.Gaps, g)
	}
	return gaps, nil
}

// Scheduler is the scheduler's settings in force.
func (v *View) Scheduler(now time.Time) api.Scheduler {
	p, snapshot := v.Policy.policy, v.Policy.own()
	s := api.Scheduler{Now: now.In(p.Zone), Paused: snapshot.Paused, Scheduler: p.Scheduler, Partitions: map[string][]string{}}
	for _, name := range p.Matching(nil) {
		partition := p.Partition(name)
		s.Partitions[partition] = append(s.Partitions[partition], name)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Gres)) {
		s.Gres = append(s.Gres, api.Gres{Name: name, Count: p.Gres[name], InUse: snapshot.Cluster.GresInUse(name)})
	}
	return s
}

// Usage reports on the credentials. A site that hides other users' jobs hides their usage too.
func (v *View) Usage(c Caller, now time.Time) api.Usage {
	p, snapshot := v.Policy.policy, v.Policy.own()
	ledger, cluster, at := snapshot.Usage.Ledger, snapshot.Cluster, sched.At(now)
	windows, total := ledger.Windows(at, cluster)
	shares := ledger.Shares(at, cluster)
	subjects := map[sched.Subject]*api.Subject{}
	subject := func(s sched.Subject) *api.Subject {
		if subjects[s] == nil {
			subjects[s] = describeSubject(p, s)
			subjects[s].Percent, subjects[s].Windows = shares.Percent(s), windows[s]
			subjects[s].Balance = balance(p, snapshot, s, at)
		}
		return subjects[s]
	}
	for s := range p.Subjects() {
		subject(s)
	}
	for s, record := range ledger {
		subject(s).Totals = api.Totals(record.Totals)
	}
	for run := range cluster.Runs() {
		for kind, name := range run.Credentials {
			s := subject(sched.Subject{Kind: sched.Kind(kind), Name: name})
			s.RunningJobs, s.RunningProcs = s.RunningJobs+1, s.RunningProcs+run.Procs
		}
	}
	u := api.Usage{Now: now.In(p.Zone), Fairshare: p.Scheduler.Fairshare, Windows: total, Subjects: []api.Subject{}}
	for _, s := range slices.SortedFunc(maps.Keys(subjects), func(a, b sched.Subject) int { return cmp.Or(int(a.Kind-b.Kind), cmp.Compare(a.Name, b.Name)) }) {
		if s.Name != "" && (s.Kind != sched.User || s.Name == spec.Each || v.Sees(c, &job.Job{Owner: s.Name})) {
			u.Subjects = append(u.Subjects, *subjects[s])
		}
	}
	return u
}

func describeSubject(p *sched.Policy, s sched.Subject) *api.Subject {
	settings := p.Settings(s)
	d := &api.Subject{Kind: s.Kind.String(), Name: s.Name, Priority: settings.Priority, Grants: settings.Grants, Terms: settings.Terms}
	switch s.Kind {
	case sched.Queue:
		q := p.Queues[s.Name]
		d.UserLimits = q.UserLimits
		d.Limits.Jobs, d.UserLimits.Jobs = sched.Tighter(d.Limits.Jobs, q.MaxRunning), sched.Tighter(d.UserLimits.Jobs, q.MaxUserRun)
	case sched.QOS:
		q := p.QOS[s.Name]
		d.UserLimits = q.UserLimits
		d.Flags = flags(map[string]bool{"PREEMPTOR": q.Preemptor, "PREEMPTEE": q.Preemptee, "DEDICATED": q.Exclusive, "EXEMPT": q.Exempt})
	}
	return d
}

func balance(p *sched.Policy, snapshot sched.Snapshot, s sched.Subject, now sched.Time) *api.Balance {
	budget := p.Settings(s).Budget
	if budget.Hours == 0 {
		return nil
	}
	spent, reserved := snapshot.Usage.Ledger.Spent(p, s.Name, now)/3600, snapshot.Cluster.Committed(s.Name)/3600
	return &api.Balance{Budget: budget, Spent: spent, Reserved: reserved, Left: max(0, budget.Hours-spent-reserved), Renews: p.Date(p.Period(budget, now).To)}
}
