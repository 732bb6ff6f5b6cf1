package sched

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Kind is a kind of credential.
type Kind int

// The kinds.
const (
	User Kind = iota
	Group
	Account
	Queue
	QOS
	kinds
)

func (k Kind) String() string { return [...]string{"user", "group", "account", "queue", "qos"}[k] }

// Credentials are a job's names, by Kind. The account and the QOS may be empty.
type Credentials [kinds]string

// Subject is one credential, such as user alice.
type Subject struct {
	Kind Kind
	Name string
}

func (s Subject) String() string { return s.Kind.String() + " " + s.Name }

// Settings are what is in force for one subject, with the entry for spec.Each filled in.
type Settings struct {
	Priority int64
	spec.Grants
	spec.Terms
	Budget spec.Budget
}

// Settings looks a subject up.
func (p *Policy) Settings(s Subject) Settings {
	if s.Name == "" {
		return Settings{}
	}
	switch s.Kind {
	case User:
		return inherit(p.Users[s.Name], p.Users[spec.Each])
	case Group:
		return inherit(p.Groups[s.Name], p.Groups[spec.Each])
	case Account:
		party := func(a spec.Account) spec.Party {
			return spec.Party{Priority: a.Priority, Grants: a.Grants, Terms: a.Terms}
		}
		own, each := p.Accounts[s.Name], p.Accounts[spec.Each]
		settings := inherit(party(own), party(each))
		settings.Budget = p.budget(s.Name)
		return settings
	case Queue:
		q := p.Queues[s.Name]
		return Settings{Priority: q.Priority, Grants: q.Grants, Terms: q.Terms}
	}
	q := p.QOS[s.Name]
	return Settings{Priority: q.Priority, Terms: q.Terms}
}

func (p *Policy) budget(account string) spec.Budget {
	return cmp.Or(p.Accounts[account].Budget, p.Accounts[spec.Each].Budget)
}

// Subjects yields, in no order, the credentials that the configuration names, spec.Each among them.
func (p *Policy) Subjects() iter.Seq[Subject] {
	return func(yield func(Subject) bool) {
		for kind, names := range [kinds]iter.Seq[string]{maps.Keys(p.Users), maps.Keys(p.Groups), maps.Keys(p.Accounts), maps.Keys(p.Queues), maps.Keys(p.QOS)} {
			for name := range names {
				if !yield(Subject{Kind(kind), name}) {
					return
				}
			}
		}
	}
}

func inherit(own, each spec.Party) Settings {
	s := Settings{Grants: own.Grants, Terms: own.Terms}
	if priority := cmp.Or(own.Priority, each.Priority); priority != nil {
		s.Priority = *priority
	}
	s.QOS = cmp.Or(s.QOS, each.QOS)
	s.AllowQOS = orList(s.AllowQOS, each.AllowQOS)
	s.OnlyQOS = orList(s.OnlyQOS, each.OnlyQOS)
	s.Partitions = orList(s.Partitions, each.Partitions)
	s.Fairshare = cmp.Or(s.Fairshare, each.Fairshare)
	// Someone who is given a higher limit must not be left with everyone's soft limit.
	soft, hard := &s.SoftLimits, &s.Limits
	inheritPair(&soft.Jobs, &hard.Jobs, each.SoftLimits.Jobs, each.Limits.Jobs)
	inheritPair(&soft.Procs, &hard.Procs, each.SoftLimits.Procs, each.Limits.Procs)
	inheritPair(&soft.Nodes, &hard.Nodes, each.SoftLimits.Nodes, each.Limits.Nodes)
	inheritPair(&soft.GPUs, &hard.GPUs, each.SoftLimits.GPUs, each.Limits.GPUs)
	inheritPair(&soft.Mem, &hard.Mem, each.SoftLimits.Mem, each.Limits.Mem)
	inheritPair(&soft.Walltime, &hard.Walltime, each.SoftLimits.Walltime, each.Limits.Walltime)
	inheritPair(&soft.ProcHours, &hard.ProcHours, each.SoftLimits.ProcHours, each.Limits.ProcHours)
	soft.Resources = inheritResources(soft.Resources, each.SoftLimits.Resources, hard.Resources)
	hard.Resources = inheritResources(hard.Resources, each.Limits.Resources, nil)
	a, b := s.Eligible, each.Eligible
	s.Eligible = spec.Limits{
		Jobs: cmp.Or(a.Jobs, b.Jobs), Procs: cmp.Or(a.Procs, b.Procs), Nodes: cmp.Or(a.Nodes, b.Nodes), GPUs: cmp.Or(a.GPUs, b.GPUs),
		Mem: cmp.Or(a.Mem, b.Mem), Walltime: cmp.Or(a.Walltime, b.Walltime), ProcHours: cmp.Or(a.ProcHours, b.ProcHours),
		Resources: inheritResources(a.Resources, b.Resources, nil),
	}
	return s
}

func inheritPair[T comparable](soft, hard *T, eachSoft, eachHard T) {
	var unset T
	if *hard == unset {
		*soft, *hard = cmp.Or(*soft, eachSoft), eachHard
	}
}

// inheritResources is own, with each filling in the names that neither own nor except has.
func inheritResources(own, each, except spec.Resources) spec.Resources {
	if len(each) == 0 {
		return own
	}
	all := maps.Clone(each)
	for name := range except {
		delete(all, name)
	}
	maps.Copy(all, own)
	return all
}

// orList lets an empty list stand: only one that is absent is filled in.
func orList(own, each []string) []string {
	if own != nil {
		return own
	}
	return each
}

// grantedQOS is the defaults in their order, and all that may be asked for.
func grantedQOS(grants []*Settings) (defaults, allowed []string) {
	for _, g := range grants {
		defaults = append(defaults, g.QOS)
		allowed = append(append(allowed, g.AllowQOS...), g.OnlyQOS...)
	}
	barred := func(name string) bool {
		return name == "" || slices.ContainsFunc(grants, func(g *Settings) bool { return g.OnlyQOS != nil && !slices.Contains(g.OnlyQOS, name) })
	}
	defaults = slices.DeleteFunc(defaults, barred)
	return defaults, slices.DeleteFunc(append(allowed, defaults...), barred)
}

// chooseQOS is the QOS asked for, if a credential grants it, or else the first default.
func (p *Policy) chooseQOS(asked string, grants []*Settings) (string, error) {
	defaults, allowed := grantedQOS(grants)
	if asked == "" {
		return cmp.Or(defaults...), nil
	}
	if slices.Contains(allowed, asked) {
		return asked, nil
	}
	slices.Sort(allowed)
	choices := cmp.Or(strings.Join(slices.Compact(allowed), ", "), "none")
	if _, exists := p.QOS[asked]; !exists {
		return "", fmt.Errorf("there is no QOS %.40s; this job may use: %s", asked, choices)
	}
	return "", fmt.Errorf("QOS %s is not granted to this job's user, group, account or queue (allowQOS); it may use: %s", asked, choices)
}
