package sched

import (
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
}

// Promise puts one copy of a job first in the next pass: it has preempted
// others, or holds a reservation under scheduler.keepReservations.
type Promise struct {
	Job       *Job
	Preempted bool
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

	pass    *pass
	reasons map[string]job.Reason // by cohort
}

// Start starts a job, or the next element of an array. The script runs on the first share.
type Start struct {
	Job      *Job
	Shares   []Share
	Backfill bool

	portions []portion
}

// Preemption stops jobs, by scheduler.preemption, to make room for another.
type Preemption struct {
	For     *Job
	Victims []*Run
}

// Booking is a waiting job's reserved start.
type Booking struct {
	Job    *Job
	Start  Time
	Shares []Share

	portions []portion
}

// Schedule decides what to start, reserve and preempt. When it is plain
// that nothing can start, it spares itself the reservations.
func Schedule(now Time, snapshot Snapshot, policy *Policy) *Plan {
	s := newPass(now, snapshot, policy)
	if s.Paused != "" {
		s.plan.Promises = s.Promises
	} else if s.worthwhile() {
		s.run()
	}
	s.plan.Wake = min(s.plan.Wake, s.wake())
	return &s.plan
}

// Forecast is Schedule for those who ask what will happen and why: it always works out the reservations.
func Forecast(now Time, snapshot Snapshot, policy *Policy) *Plan {
	s := newPass(now, snapshot, policy)
	s.run()
	return &s.plan
}

type pass struct {
	Snapshot
	timeline
	plan Plan

	started, reserved tallies
	served            map[job.ID]int // copies that have been started or reserved
	depth             int            // reservations left to give
	backfilling       bool
	overSoft          []*Job
	lenient           bool          // soft limits no longer bind
	preemptees        []*Run        // by loss
	leaving           map[*Run]bool // stopping already, or chosen as victims
	// tooLong is, for each Request.fit, the shortest walltime that found no room. Room only shrinks during a pass.
	tooLong map[string]Time
}

func newPass(now Time, snapshot Snapshot, policy *Policy) *pass {
	s := &pass{Snapshot: snapshot, timeline: newTimeline(now, snapshot.Cluster, snapshot.Reservations), depth: policy.Scheduler.ReservationDepth}
	if policy.Scheduler.Policy == spec.FCFS {
		s.depth = 1
	}
	s.plan.pass, s.plan.Wake = s, Never
	return s
}

// worthwhile is false if no job would fit on what is free now, however short it were and whoever owned it.
func (s *pass) worthwhile() bool {
	c := s.Cluster
	if len(s.Promises)+c.yielded.Len()+c.preemptors > 0 || s.policy.Scheduler.KeepReservations {
		return true
	}
	if s.idle == 0 {
		return false
	}
	free := func(node int) room { return c.nodes[node].size().minus(c.nodes[node].held(0)) }
	for j := range c.waiting.shapes() {
		if j.Procs <= s.idle && !j.stopped && (fitting{request: j.Request, nodes: c.open, room: free}).fit() != nil {
			return true
		}
	}
	return false
}

func (s *pass) run() {
	s.started, s.reserved, s.served = tallies{}, tallies{}, map[job.ID]int{}
	s.keepPromises()
	preemptors, others := s.candidates()
	if s.Cluster.yielded.Len() > 0 {
		s.drain(&preemptors, s.inOrder)
		s.Cluster.yielded.Ascend(s.resume)
	}
	for s.depth > 0 && len(preemptors)+len(others) > 0 {
		// A preemptee that went before a preemptor would start only to be stopped.
		if len(others) == 0 || len(preemptors) > 0 && (others[0].job.Preemptee || preemptors[0].before(&others[0])) {
			s.step(&preemptors, s.inOrder)
		} else {
			s.step(&others, s.inOrder)
		}
	}
	s.backfilling = len(s.plan.Reserved) > 0
	s.drain(&preemptors, s.inOrder)
	if s.backfilling && s.policy.Scheduler.Policy == spec.FCFS {
		return
	}
	s.backfill(others)
	s.startOverSoftLimits()
}

// candidates is the first job of each cohort that may compete.
func (s *pass) candidates() (preemptors, others queue) {
	others = make(queue, 0, s.Cluster.waiting.heads.Len())
	s.Cluster.waiting.heads.Ascend(func(j *Job) bool {
		if j = s.unserved(j); j == nil || !j.competes() {
			return true
		}
		if c := (candidate{j, s.inOrder(j)}); j.Preemptor {
			preemptors = append(preemptors, c)
		} else {
			others = append(others, c)
		}
		return true
	})
	preemptors.order()
	others.order()
	return preemptors, others
}

// unserved is j, or the next of its cohort, that has a copy left to place.
func (s *pass) unserved(j *Job) *Job {
	for j != nil && s.served[j.ID] >= j.Copies {
		j = s.Cluster.waiting.after(j)
	}
	return j
}

// step serves the first candidate. If that fails, it would for the rest of its cohort too.
func (s *pass) step(q *queue, rankOf func(*Job) rank) {
	var next candidate
	if j := (*q)[0].job; s.serve(j) {
		if next.job = s.unserved(j); next.job != nil {
			next.rank = rankOf(next.job)
		}
	}
	q.replace(next)
}

func (s *pass) drain(q *queue, rankOf func(*Job) rank) {
	for len(*q) > 0 {
		s.step(q, rankOf)
	}
}

func (s *pass) backfill(q queue) {
	q = slices.DeleteFunc(q, func(c candidate) bool { return c.job.Procs > s.idle })
	for i := range q {
		q[i].rank = s.inBackfill(q[i].job)
	}
	for q.order(); len(q) > 0 && s.idle > 0; {
		s.step(&q, s.inBackfill)
	}
}

// startOverSoftLimits gives what nobody else can use to the jobs between their soft and hard limits.
func (s *pass) startOverSoftLimits() {
	var q queue
	for _, j := range s.overSoft {
		q = append(q, candidate{j, s.inOrder(j)})
	}
	s.depth, s.lenient = 0, true
	s.backfill(q)
}

func (s *pass) keepPromises() {
	for _, preempted := range []bool{true, false} {
		for _, p := range s.Promises {
			j, waits := s.Cluster.waiting.jobs.Get(p.Job)
			if waits && p.Preempted == preempted && j.competes() && s.served[j.ID] < j.Copies {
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
		s.Cluster.waiting.heads.Ascend(func(j *Job) bool {
			soonest(j.Since + maxWait)
			return true
		})
	}
	return wake
}
