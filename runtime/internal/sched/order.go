package sched

import "github.com/torsion-hpc/torsion/runtime/spec"

// rank is a job's place in a pass. The higher goes first, field by field, and then the older.
type rank struct {
	tier  int
	level float64
	score float64
}

// The tiers.
const (
	ordinary = iota
	overdue  // has waited longer than scheduler.maxWait
	system
)

// candidate is the next job of a cohort.
type candidate struct {
	job *Job
	rank
}

func (a *candidate) before(b *candidate) bool {
	switch {
	case a.tier != b.tier:
		return a.tier > b.tier
	case a.level != b.level:
		return a.level > b.level
	case a.score != b.score:
		return a.score > b.score
	}
	return a.job.compareAge(b.job) < 0
}

// inOrder ranks a job for the priority pass. Within a cohort, the older never ranks lower.
func (s *pass) inOrder(j *Job) rank {
	settings := &s.policy.Scheduler
	switch {
	case j.system > 0:
		return rank{tier: system, level: float64(j.system)}
	case settings.MaxWait > 0 && s.waited(j) >= Time(settings.MaxWait):
		return rank{tier: overdue}
	case settings.Policy == spec.Responsive:
		return s.responsive(j)
	}
	return rank{score: s.priority(j)}
}

// inBackfill ranks a job for the gaps that reservations leave.
func (s *pass) inBackfill(j *Job) rank {
	r := s.inOrder(j)
	switch settings := &s.policy.Scheduler; {
	case r.tier != ordinary:
	case settings.Policy == spec.Responsive:
		r = s.responsiveBackfill(j)
	case settings.Policy == spec.SJBF:
		r.level = -float64(j.Walltime)
	case settings.Backfill == spec.BestFit:
		r.level = float64(j.Procs)
	}
	return r
}

// queue is a heap of candidates, the first to go on top. container/heap would allocate for each one.
type queue []candidate

func (q queue) order() {
	for i := len(q)/2 - 1; i >= 0; i-- {
		q.sink(i)
	}
}

func (q queue) sink(i int) {
	for child := 2*i + 1; child < len(q); i, child = child, 2*child+1 {
		if child+1 < len(q) && q[child+1].before(&q[child]) {
			child++
		}
		if !q[child].before(&q[i]) {
			return
		}
		q[i], q[child] = q[child], q[i]
	}
}

// replace puts c in place of the top. A candidate without a job just removes it.
func (q *queue) replace(c candidate) {
	if last := len(*q) - 1; c.job == nil {
		c, *q = (*q)[last], (*q)[:last]
	}
	if len(*q) > 0 {
		(*q)[0] = c
		q.sink(0)
	}
}
