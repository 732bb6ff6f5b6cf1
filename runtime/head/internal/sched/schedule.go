package sched

import (
	"math"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Snapshot is everything that a pass reads, besides the time and the policy.
type Snapshot struct {
	Cluster      *Cluster // made for the same policy
	Reservations []*Reservation
	Usage        Usage
	// Promises are those of the previous plan.
	Promises []Promise
	// Paused says why nothing may start, or is empty.
	Paused string
	// Allowance, if set, bounds the estimates that are made of the snapshot.
	Allowance *Allowance
}

// Promise puts one copy of a job first in the next pass: it has preempted
// others, or holds a reservation under scheduler.keepReservations.
type Promise struct {
	Job       *Job
	Preempted bool
	// Turn promises less: its user goes first under equal shares, but not past a higher priority.
	Turn bool
}

// Plan is what a pass decided.
type Plan struct {
	Starts      []Start
	Preemptions []Preemption
	Resumes     []*Run
	Reserved    []Booking
	Promises    []Promise
	// Wake is when the plan may change although nothing has happened, or Never.
	Wake Time
	// Partial says that the pass stopped at its bound on starts. Another must follow.
	Partial bool

	pass    *pass
	reasons memo[job.Reason] // by cohort
	// leftovers is by Request.fit. Only a forecast has it.
	leftovers *memo[leftover]
	bare      *timeline // see withStartsAlone
}

// Start starts a job, or the next element of an array. The script runs on the first share.
type Start struct {
	Job      *Job
	Shares   []Share
	Backfill bool

	portions []portion
}

// Preemption stops jobs, each as its Yields says, to make room for another.
type Preemption struct {
	For     *Job
	Victims []*Run
}

// Booking is a waiting job's reserved start.
type Booking struct {
	Job    *Job
	Start  Time
	Shares []Share
	// Grace is how long after Start its victims may still be there. The walltime of Job includes it.
	Grace Time

	portions []portion
}

// Schedule decides what to start, reserve and preempt. When it is plain
// that nothing can start, it spares itself the reservations.
func Schedule(now Time, snapshot Snapshot, policy *Policy) *Plan {
	return ScheduleAtMost(math.MaxInt, now, snapshot, policy)
}

// ScheduleAtMost is the beginning of Schedule's plan, up to that many starts. Promises are kept even beyond them.
func ScheduleAtMost(starts int, now Time, snapshot Snapshot, policy *Policy) *Plan {
	s := newPass(now, snapshot, policy)
	s.mostStarts = starts
	switch {
	case s.Paused != "" || !s.worthwhile():
		s.plan.Promises = s.Promises
	case s.full():
		s.plan.Promises = s.Promises
		s.plan.Partial = true
	default:
		s.run()
		s.plan.Partial = s.full()
		if s.plan.Partial {
			s.keepTurnsNotReached()
		}
	}
	s.plan.Wake = min(s.plan.Wake, s.wake())
	return &s.plan
}

// Forecast is Schedule for those who ask what will happen and why: it always works out the reservations.
func Forecast(now Time, snapshot Snapshot, policy *Policy) *Plan {
	s := newPass(now, snapshot, policy)
	s.run()
	s.plan.leftovers = new(memo[leftover])
	return &s.plan
}

type pass struct {
	Snapshot
	timeline
	plan Plan

	started, reserved tallies
	served            map[job.ID]int // copies that have been started or reserved
	depth             int            // reservations left to give
	mostStarts        int
	backfilling       bool
	overSoft          []candidate
	lenient           bool          // soft limits no longer bind
	preemptees        []*Run        // by loss
	leaving           map[*Run]bool // stopping already, or chosen as victims
	// tooLong is, for each Request.fit, the shortest walltime that found no room. Room only shrinks during a pass.
	tooLong map[string]Time
	unfit   memo[job.Reason] // by Request.fit

	given          map[string]load // by user, under equal shares
	givenToAccount accountLoads
	places         map[laneKey]int // of the lanes that keep their turn
	turnsTaken     int
	demands        *demands        // under responsive; see waitingUsers
	tolerant       bool            // some reserved start may be overrun
	delayers       map[string]bool // by user; see noteDelayers

	probe       Request // the smallest of the branch in hand
	probeWindow window  // its stay
	misfits     misfits
	unreserved  bool // some job could not be given a reserved start
	stoppable   map[*Run]bool
	stoppableBy stoppableKey
}

func newPass(now Time, snapshot Snapshot, policy *Policy) *pass {
	s := &pass{Snapshot: snapshot, timeline: newTimeline(now, snapshot.Cluster, snapshot.Reservations), depth: policy.Scheduler.ReservationDepth}
	if policy.Scheduler.Policy == spec.FCFS {
		s.depth = 1
	}
	s.plan.pass, s.plan.Wake = s, Never
	s.mostStarts = math.MaxInt
	if len(s.Promises) > 0 {
		s.readPlaces()
	}
	return s
}

// worthwhile is false if no job would fit on what is free now, however short it were and whoever owned it.
func (s *pass) worthwhile() bool {
	c := s.Cluster
	promised := slices.ContainsFunc(s.Promises, func(p Promise) bool { return !p.Turn })
	if promised || c.yielded.Len()+c.preemptors > 0 || s.policy.Scheduler.KeepReservations {
		return true
	}
	return s.idle > 0 && s.anyFits()
}

func (s *pass) full() bool { return len(s.plan.Starts) >= s.mostStarts }

// keepTurnsNotReached hands on the turns of the jobs that a partial pass has not come to.
func (s *pass) keepTurnsNotReached() {
	for _, p := range s.Promises {
		if p.Turn && s.served[p.Job.ID] == 0 {
			s.plan.Promises = append(s.plan.Promises, p)
		}
	}
}

func (s *pass) run() {
	s.started, s.reserved, s.served, s.misfits = tallies{}, tallies{}, map[job.ID]int{}, misfits{}
	s.keepPromises()
	preemptors, others := s.contests()
	if s.Cluster.yielded.Len() > 0 {
		s.drain(preemptors)
		if s.full() {
			return
		}
		s.ignoreClosures = true // a node that drains waits for its suspended jobs
		s.Cluster.yielded.Ascend(s.resume)
		s.ignoreClosures = false
	}
	for s.depth > 0 && !preemptors.empty() && !s.full() {
		s.step(s.nextOf(preemptors, others), s.inOrder)
	}
	for s.depth > 0 && !others.empty() && !s.full() {
		s.step(others, s.inOrder)
	}
	s.backfilling = len(s.plan.Reserved) > 0
	s.drain(preemptors)
	if s.full() || s.backfilling && s.policy.Scheduler.Policy == spec.FCFS {
		return
	}
	s.guardWideJob()
	s.backfill(others.rest())
	s.startOverSoftLimits()
}

// contests has every job that may compete.
func (s *pass) contests() (preemptors, others *contest) {
	families := s.Cluster.waiting.index.families
	var preempting []candidate
	rest := make([]candidate, 0, families.Len())
	families.Ascend(func(f family) bool {
		if f.root.oldest.Preemptor {
			preempting = s.appendBranch(preempting, f.root, s.inOrder)
		} else {
			rest = s.appendBranch(rest, f.root, s.inOrder)
		}
		return true
	})
	return s.newContest(preempting), s.newContest(rest)
}

// nextOf is the contest that goes on. There is a preemptor left.
func (s *pass) nextOf(preemptors, others *contest) *contest {
	if others.empty() {
		return preemptors
	}
	other := others.first()
	if other.branch != nil { // which of its jobs comes first is not known yet
		return others
	}
	if r := other.job.Request; !s.tolerates(s.overLimit(r)) || !s.mayReserve(r) { // it must not decide for the jobs behind it
		return others
	}
	// A preemptee that went before a preemptor would start only to be stopped.
	if first := preemptors.first(); other.job.Preemptee || first.before(&other) {
		return preemptors
	}
	return others
}

// appendBranch leaves out a cohort that has no job left to place.
func (s *pass) appendBranch(candidates []candidate, b *branch, ranked ordering) []candidate {
	c := b.candidate()
	if c.branch == nil {
		c.job = s.unserved(c.job)
	}
	if c.job == nil {
		return candidates
	}
	return append(candidates, ranked(c))
}

// unserved is j, or the next of its cohort, that has a copy left to place.
func (s *pass) unserved(j *Job) *Job {
	for j != nil && s.served[j.ID] >= j.Copies {
		j = s.Cluster.waiting.after(j)
	}
	return j
}

// step opens or rules out the first candidate if it is a branch, and otherwise serves it.
// If that fails, it would for the rest of its cohort too.
func (s *pass) step(c *contest, ranked ordering) {
	s.effort += 10
	first, next := c.first(), make([]candidate, 0, 2)
	switch {
	case first.branch == nil && s.serve(first.job):
		if j := s.unserved(first.job); j != nil {
			next = append(next, ranked(candidate{job: j}))
		}
	case first.branch != nil && s.mayServe(first):
		for _, half := range first.branch.halves {
			next = s.appendBranch(next, half, ranked)
		}
	}
	c.replace(next...)
}

func (s *pass) drain(c *contest) {
	for !c.empty() && !s.full() {
		s.step(c, s.inOrder)
	}
}

// backfill takes candidates with those of a lane, and of a class, together.
func (s *pass) backfill(candidates []candidate) {
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.bounds().least.procs > s.idle })
	for i := range candidates {
		candidates[i] = s.inBackfill(candidates[i])
	}
	for c := s.newContest(candidates); !c.empty() && s.idle > 0 && !s.full(); {
		s.step(c, s.inBackfill)
	}
}

// startOverSoftLimits gives what nobody else can use to the jobs between their soft and hard limits.
func (s *pass) startOverSoftLimits() {
	s.depth, s.lenient = 0, true
	s.sortByLane(s.overSoft)
	s.backfill(s.overSoft)
}

func (s *pass) keepPromises() {
	for _, preempted := range []bool{true, false} {
		for _, p := range s.Promises {
			j, waits := s.Cluster.waiting.jobs.Get(p.Job)
			if waits && !p.Turn && p.Preempted == preempted && j.competes() && s.served[j.ID] < j.Copies {
				s.serve(j)
			}
		}
	}
}

// wake is the next moment at which a reservation opens or closes, a budget or a cap renews, or a job falls overdue.
func (s *pass) wake() Time {
	wake := Never
	soonest := func(t Time) {
		if t > s.now {
			wake = min(wake, t)
		}
	}
	if s.Cluster.Waiting()+s.Cluster.yielded.Len() == 0 {
		return wake
	}
	for _, res := range s.reservations {
		span, _ := res.next(s.now)
		soonest(span.From)
		soonest(span.To)
	}
	if s.policy.budgeted {
		soonest(s.policy.Period(spec.Budget{Period: "day"}, s.now).To) // every period ends at some midnight
	}
	if window := Time(s.policy.Scheduler.Fairshare.Window); s.policy.capped {
		soonest((s.now/window + 1) * window)
	}
	if maxWait := Time(s.policy.Scheduler.MaxWait); maxWait > 0 && s.idle > 0 {
		soonest(s.Cluster.waiting.firstSince(s.now-maxWait) + maxWait)
	}
	return wake
}
