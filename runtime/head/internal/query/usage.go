package query

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/maui"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Usage reports on the credentials. A site that hides other users' jobs hides their usage too.
func Usage(v *state.View, c access.Caller, now time.Time) api.Usage {
	p := v.LastPass.Policy
	snapshot := v.LastPass.Snapshot()
	past := snapshot.Usage.Past
	cluster := snapshot.Cluster
	at := sched.At(now)
	windows, total := past.Windows(at, cluster)
	shares := past.Shares(at, cluster)
	subjects := map[sched.Subject]*api.Subject{}
	subject := func(s sched.Subject) *api.Subject {
		if subjects[s] == nil {
			subjects[s] = describeSubject(p, s)
			subjects[s].Percent = shares.Percent(s)
			subjects[s].Windows = windows[s]
			subjects[s].Level = levelOf(p, &shares, s)
			subjects[s].Balance = balance(p, snapshot, s, at)
		}
		return subjects[s]
	}
	for s := range p.Subjects() {
		subject(s)
	}
	for s, record := range past {
		subject(s).Totals = api.Totals(record.Totals)
	}
	for run := range cluster.Runs() {
		for _, counted := range run.Subjects() {
			s := subject(counted)
			s.RunningJobs++
			s.RunningProcs += run.Procs
		}
	}
	u := api.Usage{Now: now.In(p.Zone), Fairshare: p.Scheduler.Fairshare, Windows: total, Subjects: []api.Subject{}}
	u.Priced = p.Priced()
	if !u.Priced && u.Fairshare.Charge == spec.ChargePrices {
		u.Fairshare.Charge = spec.ChargeProcs
	}
	paths := map[sched.Subject][]string{}
	for s := range subjects {
		paths[s] = pathOf(p, s)
	}
	byKindAndName := func(a, b sched.Subject) int { return cmp.Or(int(a.Kind-b.Kind), slices.Compare(paths[a], paths[b])) }
	for _, s := range slices.SortedFunc(maps.Keys(subjects), byKindAndName) {
		if s.Name != "" && seesUsage(v, c, s) {
			u.Subjects = append(u.Subjects, *subjects[s])
		}
	}
	return u
}

// seesUsage takes a group for as private as a user, since most users have one to themselves.
func seesUsage(v *state.View, c access.Caller, s sched.Subject) bool {
	switch {
	case s.Name == spec.Each:
		return true
	case s.Kind == sched.User:
		return Sees(v, c, &job.Job{Owner: s.Name})
	case s.Kind == sched.Group:
		return v.Settings.Spec.Server.QueryOtherJobs || c.Role >= access.Operator || slices.Contains(c.GroupNames(), s.Name)
	}
	return true
}

// pathOf is a subject's name, after those of the accounts above it.
func pathOf(p *sched.Policy, s sched.Subject) []string {
	if s.Kind != sched.Account {
		return []string{s.Name}
	}
	path := slices.Collect(p.Lineage(s.Name))
	slices.Reverse(path)
	return path
}

func levelOf(p *sched.Policy, shares *sched.Shares, s sched.Subject) *api.AccountLevel {
	level, inTree := shares.Level(p, s.Name)
	if s.Kind != sched.Account || !inTree {
		return nil
	}
	return new(api.AccountLevel(level))
}

func describeSubject(p *sched.Policy, s sched.Subject) *api.Subject {
	settings := p.Settings(s)
	d := &api.Subject{Kind: s.Kind.String(), Name: s.Name, Priority: settings.Priority, Grants: settings.Grants, Terms: settings.Terms}
	switch s.Kind {
	case sched.Account:
		d.Shares = p.Accounts[s.Name].Shares
		d.Coordinators = p.Accounts[s.Name].Coordinators
	case sched.Queue:
		q := p.Queues[s.Name]
		d.UserLimits = q.UserLimits
		d.Limits.Jobs = sched.Tighter(d.Limits.Jobs, q.MaxRunning)
		d.UserLimits.Jobs = sched.Tighter(d.UserLimits.Jobs, q.MaxUserRun)
	case sched.QOS:
		q := p.QOS[s.Name]
		d.UserLimits = q.UserLimits
		d.Flags = maui.QOSFlags(q)
	}
	return d
}

func balance(p *sched.Policy, snapshot sched.Snapshot, s sched.Subject, now sched.Time) *api.Balance {
	budget := p.Settings(s).Budget
	if budget.Hours == 0 {
		return nil
	}
	spent := snapshot.Usage.Past.Spent(p, s.Name, now) / 3600
	reserved := snapshot.Cluster.Committed(s.Name) / 3600
	return &api.Balance{Budget: budget, Spent: spent, Reserved: reserved, Left: max(0, budget.Hours-spent-reserved), Renews: p.Date(p.Period(budget, now).To)}
}
