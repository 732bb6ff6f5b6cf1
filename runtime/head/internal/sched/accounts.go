package sched

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// roster says who may charge each account.
type roster struct {
	// named is the accounts, in order, whose lists have a user or a group.
	named map[Subject][]string
	// above marks the accounts that have one with lists below them.
	above map[string]bool
}

func newRoster(s *spec.Spec) roster {
	r := roster{named: map[Subject][]string{}, above: map[string]bool{}}
	for _, name := range slices.Sorted(maps.Keys(s.Accounts)) {
		a := s.Accounts[name]
		if name == spec.Each || !hasLists(a) {
			continue
		}
		for _, user := range a.Users {
			r.named[Subject{User, user}] = append(r.named[Subject{User, user}], name)
		}
		for _, group := range a.Groups {
			r.named[Subject{Group, group}] = append(r.named[Subject{Group, group}], name)
		}
		for ancestor := range s.Lineage(a.Parent) {
			r.above[ancestor] = true
		}
	}
	return r
}

func hasLists(a spec.Account) bool { return a.Users != nil || a.Groups != nil }

// applicant is who wants to charge an account.
type applicant struct {
	user, group string
	others      []string // the user's groups, which may repeat the job's
}

func (p *Policy) applicantOf(j *job.Job) applicant {
	who := applicant{user: j.Owner, group: j.Group}
	if !p.Scheduler.JobGroupOnly {
		who.others = p.GroupsOf(j.Owner)
	}
	return who
}

func (who applicant) isIn(group string) bool {
	return group == who.group || slices.Contains(who.others, group)
}

// ChooseAccount is the account that a job names, if its owner may charge it, or else its default. It may be none.
func (p *Policy) ChooseAccount(j *job.Job) (string, error) {
	if len(p.Accounts)+len(p.Users)+len(p.Groups) == 0 {
		return j.Account, nil
	}
	who := p.applicantOf(j)
	if j.Account != "" {
		return j.Account, p.checkAccount(j.Account, who)
	}
	return p.defaultAccount(who)
}

func (p *Policy) defaultAccount(who applicant) (string, error) {
	choices := p.configuredDefaults(who)
	if len(choices) > 1 {
		if common := p.commonDefault(); common != "" {
			return common, nil
		}
	}
	if len(choices) == 0 {
		choices = p.memberOf(who)
	}
	if len(choices) > 1 {
		return "", fmt.Errorf("user %s has several accounts and no default; choose with -A from: %s", who.user, listOf(choices))
	}
	return cmp.Or(choices...), nil
}

// configuredDefaults is the default account that the settings give. There are several if the user's other groups disagree.
func (p *Policy) configuredDefaults(who applicant) []string {
	if own := cmp.Or(p.Users[who.user].Account, p.Groups[who.group].Account); own != "" {
		return []string{own}
	}
	var defaults []string
	for _, group := range who.others {
		if account := p.Groups[group].Account; account != "" {
			defaults = append(defaults, account)
		}
	}
	if common := p.commonDefault(); defaults == nil && common != "" {
		return []string{common}
	}
	return sortedOnce(defaults)
}

func (p *Policy) commonDefault() string {
	return cmp.Or(p.Users[spec.Each].Account, p.Groups[spec.Each].Account)
}

// memberOf is the accounts whose own lists name the user, or one of the groups.
func (p *Policy) memberOf(who applicant) []string {
	accounts := slices.Concat(p.roster.named[Subject{User, who.user}], p.roster.named[Subject{Group, who.group}])
	for _, group := range who.others {
		accounts = append(accounts, p.roster.named[Subject{Group, group}]...)
	}
	return sortedOnce(accounts)
}

func (p *Policy) checkAccount(account string, who applicant) error {
	known := p.KnowsAccount(account)
	if known && p.admits(account, who) {
		return nil
	}
	defaults := p.configuredDefaults(who)
	if slices.Contains(defaults, account) || len(defaults) > 1 && account == p.commonDefault() {
		return nil
	}
	choices := listOf(p.openTo(who))
	if !known {
		return fmt.Errorf("there is no account %s; user %s may use: %s", account, who.user, choices)
	}
	if p.Scheduler.JobGroupOnly {
		return fmt.Errorf("account %s admits neither user %s nor group %s; they may use: %s", account, who.user, who.group, choices)
	}
	return fmt.Errorf("account %s admits neither user %s nor any of their groups; they may use: %s", account, who.user, choices)
}

// listsOf is the entry whose lists hold for an account: its own, or else the nearest above it, or else that for every account.
func (p *Policy) listsOf(account string) spec.Account {
	for name := range p.Lineage(account) {
		if a := p.Accounts[name]; hasLists(a) {
			return a
		}
	}
	return p.Accounts[spec.Each]
}

func (p *Policy) admits(account string, who applicant) bool {
	lists := p.listsOf(account)
	if !hasLists(lists) {
		// An open account above one with members would be a way round that one's bounds.
		return !p.roster.above[account]
	}
	return slices.Contains(lists.Users, who.user) || slices.ContainsFunc(lists.Groups, who.isIn)
}

// openTo is the user's own accounts, or for a user without any, the declared ones that admit them.
func (p *Policy) openTo(who applicant) []string {
	accounts := append(p.memberOf(who), p.configuredDefaults(who)...)
	if len(accounts) > 0 {
		return sortedOnce(accounts)
	}
	for name := range p.Accounts {
		if name != spec.Each && p.admits(name, who) {
			accounts = append(accounts, name)
		}
	}
	return sortedOnce(accounts)
}

// GroupNeeded is a group in which a job's owner must be to charge its account, or "" if none would help or is needed.
func (p *Policy) GroupNeeded(j *job.Job) string {
	if j.Account == "" || p.checkAccount(j.Account, p.applicantOf(j)) == nil {
		return ""
	}
	return cmp.Or(p.listsOf(j.Account).Groups...)
}

func sortedOnce(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// listOf puts names into a message.
func listOf(names []string) string {
	const most = 20
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}
