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

func (s *pass) responsive(j *Job) rank {
	waited := float64(s.waited(j)) / float64(patience)
	if waited > 1 {
		return rank{level: j.priorities[QOS], score: math.Inf(1)}
	}
	r := s.responsiveBackfill(j)
	r.score += shrinkage * waited * waited
	return r
}

// responsiveBackfill leaves age out: the old jobs have had their turn at the reservations.
func (s *pass) responsiveBackfill(j *Job) rank {
	walltime := max(shortestRun, j.seconds())
	size := float64(j.Procs) * math.Sqrt(walltime*s.likelyRun(j.Request, walltime))
	return rank{level: j.priorities[QOS], score: math.Ln2*s.standing(j.Request)/halving - math.Log(size)}
}

// likelyRun is a mean of the walltime and the user's last runs, in which recent and alike
// jobs count most. It is harmonic, because a wait does most harm to a job that ends at once.
func (s *pass) likelyRun(r *Request, walltime float64) float64 {
	weights, sum := 1.0, 1/walltime
	if record := s.Usage.Ledger[Subject{User, r.Credentials[User]}]; record != nil {
		recency := 1.0
		for _, past := range record.Recent {
			weight := recency
			if past.Walltime != r.Walltime {
				weight /= 4
			}
			if past.Procs != r.Procs {
				weight /= 2
			}
			weights, sum, recency = weights+weight, sum+weight/min(walltime, float64(max(shortestRun, past.Worked))), 0.7*recency
		}
	}
	return weights / sum
}
