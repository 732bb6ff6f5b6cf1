package sched

import "math"

// The responsive policy takes the smallest job first, which keeps the mean wait
// low, and lets waiting shrink a job, which keeps large ones from starving.
const (
	// patience is the wait after which a job goes before all younger ones of its QOS.
	patience Time = 2 * 24 * 3600
	// shrinkage is by what power of e waiting has shrunk a job by then. It comes mostly late.
	shrinkage = 8
	// halving is the priority that halves a job's size.
	halving = 1000
	// shortestRun is the length below which all runs count the same.
	shortestRun = 10
)

func (s *pass) responsive(b *branch) rank {
	waited := float64(s.waited(b.oldest)) / float64(patience)
	if waited > 1 {
		return rank{level: b.oldest.priorities[QOS], own: b.own, score: math.Inf(1)}
	}
	r := s.responsiveBackfill(b)
	r.score += shrinkage * waited * waited
	return r
}

// responsiveBackfill leaves age out: the old jobs have had their turn at the reservations.
func (s *pass) responsiveBackfill(b *branch) rank {
	walltime := max(shortestRun, b.least.walltime.planned())
	size := float64(b.least.procs) * math.Sqrt(walltime*s.likelyRun(b, walltime))
	return rank{level: b.oldest.priorities[QOS], own: b.own, score: math.Ln2*s.unaged(b)/halving - math.Log(size)}
}

// likelyRun is a mean of the walltime and the user's last runs, in which recent and alike
// jobs count most. It is harmonic, because a wait does most harm to a job that ends at once.
// Where a past job is like only some jobs of the branch, the result is below that of each.
func (s *pass) likelyRun(b *branch, walltime float64) float64 {
	record := s.Usage.Past[Subject{User, b.oldest.Credentials[User]}]
	weights, sum := 1.0, 1/walltime
	if record == nil {
		return weights / sum
	}
	recency := 1.0
	for _, past := range record.Recent {
		lightest, heaviest := recency, recency
		if past.Walltime != b.least.walltime || past.Walltime != b.most.walltime {
			lightest /= 4
		}
		if past.Walltime < b.least.walltime || past.Walltime > b.most.walltime {
			heaviest /= 4
		}
		if past.Procs != b.least.procs || past.Procs != b.most.procs {
			lightest /= 2
		}
		if past.Procs < b.least.procs || past.Procs > b.most.procs {
			heaviest /= 2
		}
		weights += lightest
		sum += heaviest / min(walltime, float64(max(shortestRun, past.Worked)))
		recency *= 0.7
	}
	return weights / sum
}
