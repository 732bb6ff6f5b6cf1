package sched

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/predict"
)

// Under responsive, size orders most users' jobs. Only heavy users take turns, and they go after the others.
const (
	// heavyPart is the part of the cluster that makes the user who holds it heavy.
	heavyPart = 0.75
	// heavyEnds is how many of a user's jobs may end while another waits, before they are heavy.
	// On a cluster with fewer processors it is that many.
	heavyEnds = 128
	// largePart is the part of the cluster from which that also goes for the jobs of users who hold less.
	// Otherwise a steady stream of short jobs, none of which waits for long, could pass a larger job for days.
	largePart = 0.25
	// backlogLead is how many times as much the overdue backlogs get as the other users who wait.
	backlogLead = 6
)

// group is a user's place among the others. The lower goes first.
type group int

const (
	lightUser group = iota
	heavyUser
	// overdueBacklog is a heavy user whose jobs have run out of patience. They go first like a light user's, to bound the
	// longest wait, except while the others hold too little: then they go last.
	overdueBacklog
)

// demands is the users who wait.
type demands struct {
	users map[string]*userDemand
	// The processor equivalents that the overdue backlogs hold, and the other users.
	backlogs, others float64
	anyBacklog       bool
	// passedSince is when the oldest job began to wait whose user holds no large part.
	passedSince Time
}

type userDemand struct {
	oldest  *Job
	started load // in this pass
	held    float64
	group   group
}

// waitingUsers is worked out when a pass first needs it.
func (s *pass) waitingUsers() *demands {
	if s.demands != nil {
		return s.demands
	}
	families := s.Cluster.waiting.index.families
	d := &demands{users: make(map[string]*userDemand, families.Len())}
	all := make([]userDemand, 0, families.Len())
	families.Ascend(func(f family) bool {
		j := f.root.oldest
		if u := d.users[j.Credentials[User]]; u == nil {
			all = append(all, userDemand{oldest: j})
			d.users[j.Credentials[User]] = &all[len(all)-1]
		} else if j.compareAge(u.oldest) < 0 {
			u.oldest = j
		}
		return true
	})
	s.demands = d
	d.passedSince = Never
	for i := range all {
		j := all[i].oldest
		if !s.Cluster.isLarge(s.Cluster.equivalents(s.Cluster.held[j.Credentials[User]])) {
			d.passedSince = min(d.passedSince, j.Since)
		}
	}
	for i := range all {
		s.regroup(&all[i])
	}
	return d
}

// regroup follows a change of what a user holds.
func (s *pass) regroup(u *userDemand) {
	s.demands.count(u, -1)
	u.held = s.Cluster.equivalents(s.Cluster.held[u.oldest.Credentials[User]].plus(u.started))
	u.group = s.groupOf(u)
	s.demands.count(u, 1)
}

func (d *demands) count(u *userDemand, sign float64) {
	if u.group == overdueBacklog {
		d.backlogs += sign * u.held
		d.anyBacklog = true
	} else {
		d.others += sign * u.held
	}
}

// backlogsLead reports whether the overdue backlogs go first. d may be nil.
func (d *demands) backlogsLead() bool {
	return d != nil && d.anyBacklog && d.others*backlogLead > d.backlogs
}

func (s *pass) groupOf(u *userDemand) group {
	procs, oldest := s.Cluster.total.procs, u.oldest
	holdsMost := u.held >= heavyPart*float64(procs) && u.held >= float64(oldest.Procs)
	record := s.Usage.Past[Subject{User, oldest.Credentials[User]}]
	since := oldest.Since
	if s.Cluster.isLarge(u.held) {
		since = min(since, s.demands.passedSince)
	}
	served := record.endedSince(since, s.Cluster.floodSize())
	if !holdsMost && !served {
		return lightUser
	}
	if !s.outOfPatience(oldest) {
		return heavyUser
	}
	// A wide job that its user's narrower ones have passed is no backlog. It is starving.
	narrower := func(past predict.Run) bool { return past.Procs < oldest.Procs }
	if u.held < float64(oldest.Procs) && slices.ContainsFunc(record.Recent, narrower) {
		return lightUser
	}
	return overdueBacklog
}

func (c *Cluster) isLarge(held float64) bool { return held >= largePart*float64(c.total.procs) }

// floodSize is heavyEnds for this cluster.
func (c *Cluster) floodSize() int { return max(1, min(heavyEnds, c.total.procs)) }

// endedSince reports whether n of a user's jobs, at most floodSize, have ended after t. r may be nil.
func (r *Record) endedSince(t Time, n int) bool {
	return r != nil && len(r.Ends) >= n && r.Ends[n-1] > t
}

func (s *pass) userGroup(user string) group {
	if u := s.waitingUsers().users[user]; u != nil {
		return u.group
	}
	return lightUser
}

func (s *pass) isHeavy(user string) bool { return s.userGroup(user) != lightUser }

// groupInTurn is the group with which a user goes now.
func (s *pass) groupInTurn(user string) group {
	g := s.userGroup(user)
	if g == overdueBacklog && s.demands.backlogsLead() {
		return lightUser
	}
	return g
}

// noteStart counts a start against its user. A reservation does not make a user heavy.
func (s *pass) noteStart(r *Request) {
	if !s.policy.isResponsive() {
		return
	}
	if u := s.waitingUsers().users[r.Credentials[User]]; u != nil {
		u.started = u.started.plus(r.size().load())
		s.regroup(u)
	}
}
