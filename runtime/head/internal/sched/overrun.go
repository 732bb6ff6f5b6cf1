package sched

import "slices"

// Under responsive a job may backfill although its walltime overruns a reserved start, if it will probably end before that.
// If it does not, it runs on, and the reserved job waits. This file bounds that delay.
const (
	// maxOverrun is the most by which a walltime may overrun a reserved start.
	maxOverrun Time = 24 * 3600
	// briefRun is the likely runtime below which a job's reserved start is firm, since a delay would hurt it most.
	briefRun = 100
)

// tolerance is how far a walltime may overrun a job's reserved start.
func (s *pass) tolerance(j *Job, at Time) Time {
	if !s.policy.isResponsive() || j.Preemptor || j.system > 0 || j.Reservation != "" || s.policy.Scheduler.KeepReservations {
		return 0
	}
	keptTurn := slices.ContainsFunc(s.plan.Promises, func(p Promise) bool { return p.Job == j })
	if keptTurn || s.likelyRun(new(leafOf(j))).Harmonic < briefRun {
		return 0
	}
	deadline := j.Since + patience
	if maxWait := Time(s.policy.Scheduler.MaxWait); maxWait > 0 {
		deadline = min(deadline, j.Since+maxWait)
	}
	return max(0, min(maxOverrun, j.Walltime, deadline-at))
}

// noteDelayers finds the users whose jobs have passed a reserved one, and are the last that it waits for.
// If they could overrun its start again, a trickle of their jobs would put it off until it fell overdue.
func (s *pass) noteDelayers(j *Job, at Time) {
	justBefore := &Run{Stopping: true, StopBy: at - 1}
	s.Cluster.runs.AscendGreaterOrEqual(justBefore, func(run *Run) bool {
		if run.end() == at && run.Started > j.Since {
			if s.delayers == nil {
				s.delayers = map[string]bool{}
			}
			s.delayers[run.Credentials[User]] = true
		}
		return run.end() <= at
	})
}

// leeway is how much of the end of its walltime a job of the branch may leave out when it backfills.
// It is none for a job of a user who must yield or already delays a reserved job, or one that the site ranks below a reserved job.
func (s *pass) leeway(b *branch) Time {
	j := b.oldest
	if !s.backfilling || s.lenient || !s.tolerant || j.Walltime == Unknown || s.isHeavy(j.Credentials[User]) {
		return 0
	}
	if s.delayers[j.Credentials[User]] {
		return 0
	}
	for _, booking := range s.plan.Reserved {
		if booking.Job.priorities[QOS] > j.priorities[QOS] || booking.Job.standing > j.standing {
			return 0
		}
	}
	return max(0, min(maxOverrun, b.least.walltime-Time(s.likelyRun(b).Middle())))
}

// guardWideJob keeps backfill from delaying the oldest wide job beyond the end of its patience.
// Otherwise a long job that starts just before then would add its whole walltime to the longest wait.
func (s *pass) guardWideJob() {
	if !s.policy.isResponsive() || len(s.plan.Reserved) == 0 || s.idle == 0 {
		return
	}
	var oldest *Job
	s.Cluster.waiting.index.families.Ascend(func(f family) bool {
		oldest = f.root.oldestWithProcs((s.Cluster.total.procs+1)/2, oldest)
		return true
	})
	if oldest == nil || oldest.Procs <= s.idle || s.served[oldest.ID] > 0 || !s.deservesGuard(oldest) {
		return
	}
	at, portions := s.earliest(oldest.Request, max(s.now+1, oldest.Since+patience))
	if portions != nil && at < Unknown {
		s.claim(oldest.ID, oldest.Request, at, portions, true)
	}
}

// deservesGuard is false for a job that waits for more than room, or that should not hold up the reserved one's QOS.
func (s *pass) deservesGuard(j *Job) bool {
	_, capped := s.overCap(j.Request)
	return !capped && s.overLimit(j.Request).rule == nil && j.priorities[QOS] >= s.plan.Reserved[0].Job.priorities[QOS]
}

// oldestWithProcs is the oldest of the jobs of the branch that have at least that many processors, and best, which may be nil.
func (b *branch) oldestWithProcs(procs int, best *Job) *Job {
	switch {
	case b.most.procs < procs || best != nil && best.compareAge(b.oldest) < 0:
		return best
	case b.oldest.Procs >= procs:
		return b.oldest
	}
	return b.halves[1].oldestWithProcs(procs, b.halves[0].oldestWithProcs(procs, best))
}
