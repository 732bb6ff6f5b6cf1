package sched

import (
	"math"

	"github.com/torsion-hpc/torsion/runtime/head/internal/predict"
)

// The responsive policy takes the smallest job first, which keeps the mean wait
// low, and lets waiting shrink a job, which keeps large ones from starving.
const (
	// patience is the wait after which a job goes before all younger ones of its QOS.
	patience Time = 2 * 24 * 3600
	// shrinkage is by what power of e waiting has shrunk a job by then. It comes mostly late.
	shrinkage = 8
	// halving is the priority that halves a job's size.
	halving = 1000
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
	walltime := max(predict.ShortestRun, b.least.walltime.planned())
	// The mean is harmonic, because a wait does most harm to a job that ends at once.
	run := s.Usage.Past.historyOf(b.oldest.Credentials[User]).Harmonic(b.least.asked(), b.most.asked(), walltime)
	size := float64(b.least.procs) * math.Sqrt(walltime*run)
	return rank{level: b.oldest.priorities[QOS], own: b.own, score: math.Ln2*s.unaged(b)/halving - math.Log(size)}
}

func (z size) asked() predict.Request {
	return predict.Request{Procs: z.procs, Walltime: int64(z.walltime)}
}
