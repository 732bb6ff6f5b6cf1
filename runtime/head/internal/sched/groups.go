package sched

import "sync"

// memberships is the groups of each user, as the policy has been told them.
type memberships struct {
	mu     sync.Mutex
	byUser map[string]membership
}

type membership struct {
	all []string // the primary one first
}

// SetGroups tells the policy all of a user's groups, the primary one first.
func (p *Policy) SetGroups(user string, groups []string) {
	p.members.mu.Lock()
	defer p.members.mu.Unlock()
	if p.members.byUser == nil {
		p.members.byUser = map[string]membership{}
	}
	p.members.byUser[user] = membership{all: groups}
}

// GroupsOf is all of a user's groups, the primary one first. It is empty for a user of whom the policy has not been told.
func (p *Policy) GroupsOf(user string) []string {
	p.members.mu.Lock()
	defer p.members.mu.Unlock()
	return p.members.byUser[user].all
}

// Subjects is all that a job counts against: its credentials, its owner's other
// groups that count, and the accounts above its own. It must not be changed.
func (r *Request) Subjects() []Subject { return r.subjects }

func (p *Policy) subjectsOf(c Credentials) []Subject {
	subjects := make([]Subject, 0, kinds)
	for kind := range kinds {
		if kind == Account {
			for name := range p.Lineage(c[Account]) {
				subjects = append(subjects, Subject{Account, name})
			}
		} else if c[kind] != "" {
			subjects = append(subjects, Subject{kind, c[kind]})
		}
	}
	return subjects
}
