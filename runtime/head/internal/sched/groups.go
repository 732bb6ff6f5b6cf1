package sched

import (
	"slices"
	"strings"
	"sync"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// memberships is the groups of each user, as the policy has been told them. Readers share it with the writer.
type memberships struct {
	mu     sync.Mutex
	byUser map[string]membership
}

type membership struct {
	all []string // the primary one first
	// counted is those that each of the user's jobs counts against, joined by groupSeparator.
	counted string
}

const groupSeparator = "\x00"

// SetGroups tells the policy all of a user's groups, the primary one first.
// It reports whether requests that were made for the user's jobs are now out of date.
func (p *Policy) SetGroups(user string, groups []string) bool {
	counted := strings.Join(p.countedAmong(groups), groupSeparator)
	p.members.mu.Lock()
	defer p.members.mu.Unlock()
	if p.members.byUser == nil {
		p.members.byUser = map[string]membership{}
	}
	changed := p.members.byUser[user].counted != counted
	p.members.byUser[user] = membership{groups, counted}
	return changed
}

// GroupsOf is all of a user's groups, the primary one first. It is empty for a user of whom the policy has not been told.
func (p *Policy) GroupsOf(user string) []string { return p.membershipOf(user).all }

func (p *Policy) membershipOf(user string) membership {
	p.members.mu.Lock()
	defer p.members.mu.Unlock()
	return p.members.byUser[user]
}

// countedAmong is the groups that have an entry, and the primary one if some setting covers every group.
func (p *Policy) countedAmong(groups []string) []string {
	if p.Scheduler.JobGroupOnly {
		return nil
	}
	var counted []string
	for i, name := range groups {
		if p.hasGroup(name) || i == 0 && p.coversEveryGroup() {
			counted = append(counted, name)
		}
	}
	slices.Sort(counted)
	return counted
}

func (p *Policy) hasGroup(name string) bool {
	_, declared := p.Groups[name]
	return declared
}

func (p *Policy) coversEveryGroup() bool {
	for _, q := range p.Queues {
		if q.MaxGroupRun > 0 {
			return true
		}
	}
	return p.hasGroup(spec.Each)
}

// jobGroups is a job's own group, and then the others among a membership's counted ones.
func jobGroups(own, counted string) []string {
	groups := []string{own}
	for name := range strings.SplitSeq(counted, groupSeparator) {
		if name != "" && name != own {
			groups = append(groups, name)
		}
	}
	return groups
}
