package query

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Members answers Client.Members. It looks up only the users who were named, since a directory is slow.
// The others have the groups with which the server last saw them.
func Members(v *state.View, c access.Caller, named []string, directory *account.Directory) ([]api.Member, error) {
	if len(named) > api.MaxMembers {
		return nil, refusal.Errorf(refusal.BadValue, "a query may name %d users", api.MaxMembers)
	}
	p := v.LastPass.Policy
	known := knownUsers(v, c)
	names := known
	if len(named) > 0 {
		names = slices.Compact(slices.Sorted(slices.Values(named)))
	}
	members := []api.Member{}
	memberships := 0
	for _, name := range names {
		if name == "" || name == spec.Each || !Sees(v, c, &job.Job{Owner: name}) {
			continue
		}
		who, _ := v.Settings.Access.Identify(account.User{Name: name, UID: notRoot}, c.Host)
		groups := p.GroupsOf(name)
		_, exists := slices.BinarySearch(known, name)
		if name == c.Name {
			who = c
			groups = c.GroupNames()
		} else if len(named) > 0 || name == "root" {
			if user, err := directory.ByName(name); err == nil {
				who, _ = v.Settings.Access.Identify(user, c.Host)
				groups = user.GroupNames()
				exists = true
			}
		}
		if !exists {
			continue
		}
		m := describeMember(p, who, groups)
		members = append(members, m)
		memberships += len(m.Memberships)
		if memberships > api.MaxMemberships {
			return nil, refusal.Errorf(refusal.BadValue, "the users have more than %d accounts between them: name some users", api.MaxMemberships)
		}
	}
	return members, nil
}

// notRoot stands for the number of a user who was not looked up.
const notRoot = 1

func describeMember(p *sched.Policy, who access.Caller, groups []string) api.Member {
	defaultAccount, entitlements := p.Entitlements(who.Name, groups)
	m := api.Member{User: who.Name, Operator: who.Role >= access.Operator, Manager: who.Role >= access.Manager, DefaultAccount: defaultAccount}
	for _, e := range entitlements {
		m.Memberships = append(m.Memberships, api.Membership(e))
	}
	return m
}

// knownUsers is in order.
func knownUsers(v *state.View, c access.Caller) []string {
	p := v.LastPass.Policy
	names := []string{c.Name}
	for name := range p.Users {
		names = append(names, name)
	}
	for _, a := range p.Accounts {
		names = append(names, a.Users...)
	}
	for s := range v.LastPass.Snapshot().Usage.Past {
		if s.Kind == sched.User {
			names = append(names, s.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
