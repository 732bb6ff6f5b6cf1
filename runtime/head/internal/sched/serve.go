package sched

import (
	"github.com/torsion-hpc/torsion/runtime/job"
)

// serve starts one copy of a job, or makes room for it, or reserves its start.
func (s *pass) serve(j *Job) bool {
	if j.Returning != 0 {
		if s.now < j.Returning && s.depth > 0 && s.reserve(j) {
			s.plan.Wake = min(s.plan.Wake, j.Returning)
		}
		s.served[j.ID] = j.Copies
		return true
	}
	if b := s.overLimit(j.Request); !s.tolerates(b) {
		if b.kind == job.RuleSoftLimit && !s.lenient {
			s.overSoft = append(s.overSoft, candidate{job: j})
		}
		return false
	}
	if _, capped := s.overCap(j.Request); capped {
		return false
	}
	return s.start(j) || j.Preemptor && !s.lenient && s.preempt(j) || s.depth > 0 && s.reserve(j)
}

// tolerates reports whether a job may go on. A soft limit binds while one of its jobs holds a
// reservation, which that job would otherwise lose.
func (s *pass) tolerates(b breach) bool {
	return b.rule == nil || s.lenient && b.kind == job.RuleSoftLimit && b.planned == 0
}

// start overruns a reserved start only if there is no other room.
func (s *pass) start(j *Job) bool {
	if j.Procs > s.idle {
		return false
	}
	if s.tryStart(j) {
		return true
	}
	if !s.tolerant {
		return false
	}
	s.unneeded = s.leeway(new(leafOf(j)))
	started := s.unneeded > 0 && s.tryStart(j)
	s.unneeded = 0
	return started
}

func (s *pass) tryStart(j *Job) bool {
	if shortest, failed := s.tooLong[j.fit]; failed && j.Walltime-s.unneeded >= shortest {
		return false
	}
	portions := s.place(j.Request, s.now, s.open)
	if portions == nil {
		s.noteTooLong(j.Request)
		return false
	}
	confined, at, inSet := s.localize(j.Request, s.now, portions)
	switch {
	case at == s.now:
		portions = inSet
	case s.hasPreempted(j): // or its victims would have been stopped for nothing
		confined = j.Request
	default:
		return false
	}
	if portions = s.withinNodeLimits(confined, s.now, portions); portions == nil {
		return false
	}
	s.chooseGPUTypes(j.Request, portions)
	shares := s.policy.shares(portions)
	s.served[j.ID]++
	s.takeTurn(j.Request, portions)
	s.noteStart(j.Request)
	s.claim(j.ID, j.Request, s.now, portions, false)
	s.started.add(j.rules, s.Cluster.amountsOn(j.Request, shares), 1)
	s.plan.Starts = append(s.plan.Starts, Start{j, shares, s.backfilling, portions})
	return true
}

// noteTooLong keeps a failure for other cohorts, unless their credentials could change the answer.
func (s *pass) noteTooLong(r *Request) {
	if s.personal(r) || len(s.Cluster.nodes) < manyNodes {
		return
	}
	if s.tooLong == nil {
		s.tooLong = map[string]Time{}
	}
	if shortest, known := s.tooLong[r.fit]; !known || r.Walltime < shortest {
		s.tooLong[r.fit] = r.Walltime
	}
}

// withinNodeLimits checks a job whose pieces may share nodes, or that takes whole ones, now that its nodes are known.
// If they are too many or too large it tries others.
func (s *pass) withinNodeLimits(r *Request, from Time, portions []portion) []portion {
	if portions == nil || len(portions) <= r.Nodes && !r.wholeNodes || s.tolerates(s.overLimitOn(r, portions)) {
		return portions
	}
	w := s.window(r, from)
	roomiest := func(a, b int) int { return w.room(b).procs - w.room(a).procs }
	orders := []func(a, b int) int{roomiest}
	if r.wholeNodes {
		orders = append(orders, s.Cluster.fewestProcs, s.Cluster.cheapest)
	}
	for _, prefer := range orders {
		others := s.placeBy(&w, s.Cluster.up, prefer)
		if others != nil && s.tolerates(s.overLimitOn(r, others)) {
			return others
		}
	}
	return nil
}

func (s *pass) reserve(j *Job) bool {
	at, portions := s.earliest(j.Request, s.now+1)
	confined, at, portions := s.localize(j.Request, at, portions)
	if portions = s.withinNodeLimits(confined, at, portions); portions == nil {
		s.unreserved = true
		return false
	}
	// A job that waits for its own reservation to open is in nobody's way meanwhile.
	own := s.reservation(j.Reservation)
	aside := own != nil && !own.holds(j.Request, Span{s.now, s.now + j.Walltime})
	if s.policy.Scheduler.KeepReservations {
		s.plan.Promises = append(s.plan.Promises, Promise{Job: j})
	} else if !aside && s.keepsTurn(j, portions) {
		s.plan.Promises = append(s.plan.Promises, Promise{Job: j, Turn: true})
	}
	s.book(j, at, portions)
	if aside {
		return false
	}
	s.takeTurn(j.Request, portions)
	s.depth--
	return true
}

func (s *pass) book(j *Job, at Time, portions []portion) {
	shares := s.policy.shares(portions)
	s.served[j.ID]++
	tolerance := s.tolerance(j, at)
	if tolerance > 0 {
		s.tolerant = true
		s.noteDelayers(j, at)
	}
	s.claimTolerating(j.ID, j.Request, at, portions, true, tolerance)
	s.reserved.add(j.rules, s.Cluster.amountsOn(j.Request, shares), 1)
	s.plan.Reserved = append(s.plan.Reserved, Booking{Job: j, Start: at, Shares: shares, portions: portions})
}
