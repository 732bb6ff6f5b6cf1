package sched

import "github.com/torsion-hpc/torsion/runtime/spec"

// rank is a job's place in a pass. The higher goes first, field by field, and then the older.
type rank struct {
	tier  int
	level float64
	own   int // counts only between the jobs of one lane
	score float64
}

// The tiers.
const (
	ordinary = iota
	overdue  // has waited longer than scheduler.maxWait
	system
)

// candidate is the next job of a cohort, or a branch of several cohorts.
// A branch has its oldest job, and a rank that none of its jobs passes.
type candidate struct {
	job    *Job
	branch *branch
	rank
}

func (b *branch) candidate() candidate {
	if b.single() {
		return candidate{job: b.oldest}
	}
	return candidate{job: b.oldest, branch: b}
}

// bounds is the candidate as a branch. For a job they are exact, so one formula ranks both.
func (c *candidate) bounds() branch {
	if c.branch != nil {
		return *c.branch
	}
	return leafOf(c.job)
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
	return a.older(b)
}

func (a *candidate) beforeInLane(b *candidate) bool {
	if a.own != b.own && a.tier == b.tier && a.level == b.level {
		return a.own > b.own
	}
	return a.before(b)
}

func (a *candidate) older(b *candidate) bool { return a.job.compareAge(b.job) < 0 }

// ordering gives a candidate its rank.
type ordering func(candidate) candidate

// inOrder ranks for the priority pass. Within a cohort, the older never ranks lower.
func (s *pass) inOrder(c candidate) candidate {
	settings, b := &s.policy.Scheduler, c.bounds()
	switch {
	case c.job.system > 0:
		c.rank = rank{tier: system, level: float64(c.job.system)}
	case settings.MaxWait > 0 && s.waited(c.job) >= Time(settings.MaxWait):
		c.rank = rank{tier: overdue}
	case s.policy.isResponsive():
		c.rank = s.responsive(&b)
	default:
		c.rank = rank{own: b.own, score: s.priority(&b)}
	}
	return c
}

// inBackfill ranks for the gaps that reservations leave.
func (s *pass) inBackfill(c candidate) candidate {
	c = s.inOrder(c)
	settings, b := &s.policy.Scheduler, c.bounds()
	switch {
	case c.tier != ordinary:
	case s.policy.isResponsive():
		c.rank = s.responsiveBackfill(&b)
	case settings.Policy == spec.SJBF:
		c.level = -float64(b.least.walltime)
	case settings.Backfill == spec.BestFit:
		c.level = float64(b.most.procs)
	}
	return c
}
