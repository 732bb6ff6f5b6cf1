package state

import (
	"maps"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/members"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// Owners lists, in order, the users who have unfinished jobs.
func (s *State) Owners() []string {
	owners := map[string]bool{}
	for l, jobs := range s.loads {
		if l.user != "" && jobs > 0 {
			owners[l.user] = true
		}
	}
	return slices.Sorted(maps.Keys(owners))
}

// SeeGroups takes what a host says of a user's groups, which holds for all the user's unfinished jobs.
// That is a fact of its own, so it stands even if the request that brought it is refused.
func (s *State) SeeGroups(user, host string, groups []string) {
	if host == s.Site.Host {
		host = members.Server
	}
	p := &s.policy
	sighting := members.Sighting{Host: host, Groups: groups[:min(len(groups), members.MaxGroups)]}
	record := p.members[user]
	if len(groups) == 0 || record.Agrees(sighting) {
		return
	}
	hasJobs := s.hasUnfinishedJobs(user)
	switch {
	case !hasJobs: // nothing has kept the other sightings fresh
		record = nil
	case record.Has(sighting):
		return
	}
	record = record.With(sighting)
	p.members[user] = record
	s.write(store.Put(records.MembersPrefix+user, record))
	if p.SetGroups(user, record.Groups()) && hasJobs {
		p.outdated = true
		s.reschedule = true
	}
}

func (s *State) seeCallersGroups(c access.Caller) {
	host, groups := c.Sighting(s.Site.Host)
	s.SeeGroups(c.Name, host, groups)
}

func (s *State) hasUnfinishedJobs(user string) bool {
	for queue := range s.Settings.Spec.Queues {
		if s.loads[load{queue, user}] > 0 {
			return true
		}
	}
	return false
}

func (s *State) loadMembers(r store.Reader) error {
	s.policy.members = map[string]members.Record{}
	return store.Each(r, records.MembersPrefix, func(key string, record members.Record) error {
		s.policy.members[strings.TrimPrefix(key, records.MembersPrefix)] = record
		return nil
	})
}

// tellGroups fills in a new policy.
func (p *policyState) tellGroups() {
	for user, record := range p.members {
		p.SetGroups(user, record.Groups())
	}
}
