package sched

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Entitlement is an account that a user may charge, with the QOS that its jobs get in the default queue, and may ask for in any.
type Entitlement struct {
	Account    string
	QOS        string
	AllowedQOS []string
}

// Entitlements is what ChooseAccount would give and accept for a user in these groups, the primary one first.
// A user without any account has one entitlement, whose Account is empty.
func (p *Policy) Entitlements(user string, groups []string) (defaultAccount string, all []Entitlement) {
	who := applicant{user: user, group: cmp.Or(groups...)}
	if !p.Scheduler.JobGroupOnly {
		who.others = groups
	}
	defaultAccount, _ = p.defaultAccount(who) // with several to choose from there is none
	defaults := p.configuredDefaults(who)
	candidates := slices.Concat(slices.Collect(maps.Keys(p.Accounts)), defaults, []string{defaultAccount})
	accounts := slices.DeleteFunc(sortedOnce(candidates), func(name string) bool {
		return name == "" || name == spec.Each || name != defaultAccount && !slices.Contains(defaults, name) && !p.admits(name, who)
	})
	if len(accounts) == 0 {
		accounts = []string{""}
	}
	counted := strings.Join(p.countedAmong(groups), groupSeparator)
	for _, account := range accounts {
		all = append(all, p.entitlement(Credentials{User: user, Group: who.group, Account: account}, counted))
	}
	return defaultAccount, all
}

func (p *Policy) entitlement(c Credentials, groups string) Entitlement {
	e := Entitlement{Account: c[Account]}
	if len(p.QOS) == 0 {
		return e
	}
	for name := range p.Queues {
		c[Queue] = name
		grants := p.partiesOf(c, groups).granting()
		defaults, allowed := grantedQOS(grants)
		e.AllowedQOS = append(e.AllowedQOS, allowed...)
		if name == p.Server.DefaultQueue {
			e.QOS = cmp.Or(defaults...)
		}
	}
	e.AllowedQOS = sortedOnce(e.AllowedQOS)
	return e
}
