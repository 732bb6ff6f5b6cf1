package sched

import (
	"cmp"
	"slices"
)

// party is something that a job counts against.
type party struct {
	Subject
	Settings
	// boundsOnly marks a group without an entry beside one that has. The limits and
	// share of the entry for every group hold for it, but not the priority and grants.
	boundsOnly bool
}

// parties is all of a job's, by kind. Its own group and its own account are the first of their kinds.
type parties []party

// partiesOf leaves out the QOS, which the others decide. groups is as in asking.
func (p *Policy) partiesOf(c Credentials, groups string) parties {
	all := make(parties, 0, kinds)
	all = all.with(p, Subject{User, c[User]})
	names := jobGroups(c[Group], groups)
	anyEntry := slices.ContainsFunc(names, p.hasGroup)
	for _, name := range names {
		if name != "" {
			all = all.with(p, Subject{Group, name})
			all[len(all)-1].boundsOnly = anyEntry && !p.hasGroup(name)
		}
	}
	for name := range p.Lineage(c[Account]) {
		all = all.with(p, Subject{Account, name})
	}
	return all.with(p, Subject{Queue, c[Queue]})
}

func (all parties) with(p *Policy, s Subject) parties {
	if s.Name == "" {
		return all
	}
	return append(all, party{Subject: s, Settings: p.Settings(s)})
}

func (all parties) subjects() []Subject {
	subjects := make([]Subject, len(all))
	for i := range all {
		subjects[i] = all[i].Subject
	}
	return subjects
}

// granting is the settings that decide a job's QOS and partitions.
func (all parties) granting() []*Settings {
	settings := make([]*Settings, 0, len(all))
	for i := range all {
		if !all[i].boundsOnly {
			settings = append(settings, &all[i].Settings)
		}
	}
	return settings
}

// priority is that of one kind of credential. Groups give their highest bonus and their
// largest penalty, and an account that has none has that of the nearest one above it.
func (all parties) priority(kind Kind) int64 {
	var nearest, highest, lowest int64
	for i := range all {
		if one := &all[i]; one.Kind == kind && !one.boundsOnly {
			nearest = cmp.Or(nearest, one.Priority)
			highest = max(highest, one.Priority)
			lowest = min(lowest, one.Priority)
		}
	}
	if kind == Group {
		return highest + lowest
	}
	return nearest
}

// Subjects is all that a job counts against: its credentials, its owner's other
// groups that count, and the accounts above its own. It must not be changed.
func (r *Request) Subjects() []Subject { return r.subjects }

// Indirect is the subjects that are not among the job's credentials.
func (r *Request) Indirect() []Subject {
	var indirect []Subject
	for _, s := range r.subjects {
		if s.Name != r.Credentials[s.Kind] {
			indirect = append(indirect, s)
		}
	}
	return indirect
}
