package spec

import (
	"iter"
	"slices"
	"strings"
)

// MaxAccountDepth is the most levels that the tree of accounts may have.
const MaxAccountDepth = 10

// Lineage yields an account and then its ancestors, nearest first. For "" it yields nothing.
func (p *Policy) Lineage(account string) iter.Seq[string] {
	return func(yield func(string) bool) {
		name := account
		for depth := 0; name != "" && depth < MaxAccountDepth; depth++ {
			if !yield(name) {
				return
			}
			name = p.Accounts[name].Parent
		}
	}
}

// AccountWithin reports whether an account is top, or lies below it.
func (p *Policy) AccountWithin(account, top string) bool {
	for name := range p.Lineage(account) {
		if name == top {
			return true
		}
	}
	return false
}

// Coordinates reports whether a user is a coordinator of the account or of one above it.
func (p *Policy) Coordinates(user, account string) bool {
	for name := range p.Lineage(account) {
		if slices.Contains(p.Accounts[name].Coordinators, user) {
			return true
		}
	}
	return false
}

// KnowsAccount reports whether jobs may name an account: any name if none is declared, or if there is an entry for Each.
func (p *Policy) KnowsAccount(account string) bool {
	_, declared := p.Accounts[account]
	_, anyName := p.Accounts[Each]
	return len(p.Accounts) == 0 || declared || anyName
}

// HasAccountTree reports whether accounts divide the cluster level by level, as they do once one has a parent or shares.
func (p *Policy) HasAccountTree() bool {
	for _, a := range p.Accounts {
		if a.Parent != "" || a.Shares > 0 {
			return true
		}
	}
	return false
}

// declaredAccounts lists them in order, without Each.
func (p *Policy) declaredAccounts() []string {
	return slices.DeleteFunc(names(p.Accounts), func(name string) bool { return name == Each })
}

func (p policyChecker) checkAccounts() {
	declared := p.declaredAccounts()
	targets := map[string]float64{} // the sum over each account's children
	for _, name := range names(p.Accounts) {
		a, at := p.Accounts[name], p.at("accounts", name)
		p.checkGrants(at, a.Grants)
		p.checkTerms(at, a.Terms, a.Priority != nil && *a.Priority != 0, "account", "Account")
		if a.Shares > 0 {
			p.needsWeights(at.at("shares"), "fairshare", "fairshareAccount")
		}
		if a.Shares > 0 && a.Fairshare.Target > 0 {
			at.at("shares").errorf("an account has either shares or a fairshare.target, not both")
		}
		if name == Each {
			checkEachAccount(at, a)
			continue
		}
		if a.Parent == "" {
			continue
		}
		p.checkParent(at.at("parent"), name, declared)
		before := targets[a.Parent]
		targets[a.Parent] += a.Fairshare.Target
		if limit := 100.001; before <= limit && targets[a.Parent] > limit {
			at.at("fairshare", "target").warnf("the targets below account %s add up to more than 100: each is a percentage of its parent", a.Parent)
		}
	}
}

func checkEachAccount(at place, a Account) {
	if a.Parent != "" {
		at.at("parent").errorf(`"*" cannot have a parent: give one to each account`)
	}
	if a.Coordinators != nil {
		at.at("coordinators").errorf(`"*" cannot have coordinators: name them in a parent of the accounts, or in server.operators`)
	}
}

func (p policyChecker) checkParent(at place, account string, declared []string) {
	parent := p.Accounts[account].Parent
	if _, exists := p.Accounts[parent]; !exists || parent == Each {
		at.oneOf("account", parent, declared)
		return
	}
	lineage := slices.Collect(p.Lineage(account))
	if again := slices.Index(lineage[1:], account); again >= 0 {
		at.errorf("the accounts form a circle: %s", strings.Join(lineage[:again+2], " > "))
		return
	}
	top := lineage[len(lineage)-1]
	leadsToCircle := slices.Index(lineage, top) < len(lineage)-1 // which its own accounts report
	if p.Accounts[top].Parent != "" && !leadsToCircle {
		at.errorf("the tree of accounts may have at most %d levels", MaxAccountDepth)
	}
}

func (p policyChecker) checkDefaultAccount(at place, account string) {
	if account == Each {
		at.errorf(`"*" stands for every account, and cannot be a default`)
	} else if account != "" && !p.KnowsAccount(account) {
		at.oneOf("account", account, p.declaredAccounts())
	}
}

// AccountsTakeTurns reports whether the tree of accounts decides whose job is next.
// Otherwise it only adds to priorities, as it must where qsub -p and credentials form one sum.
func (s *Spec) AccountsTakeTurns() bool {
	_, weighted := s.Scheduler.JobWeight()
	w, policy := s.Scheduler.Weights, s.Scheduler.Policy
	return (policy == Fair || policy == Responsive) && !weighted && w.Fairshare > 0 && w.FairshareAccount > 0 && s.HasAccountTree()
}

// UsesOwnersGroups reports whether a change of a user's groups may bear on their unfinished jobs.
func (s *Spec) UsesOwnersGroups() bool {
	for _, a := range s.Accounts {
		if len(a.Groups) > 0 {
			return !s.Scheduler.JobGroupOnly
		}
	}
	return len(s.Groups) > 0 && !s.Scheduler.JobGroupOnly
}
