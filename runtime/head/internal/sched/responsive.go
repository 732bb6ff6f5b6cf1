package sched

import (
	"math"

	"github.com/torsion-hpc/torsion/runtime/head/internal/predict"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// The responsive policy takes the smallest job first, which keeps the mean wait
// low, and lets waiting shrink a job, which keeps large ones from starving.
// docs/simulator.md says how the constants were chosen.
const (
	// patience is the wait after which a job goes before all younger ones of its QOS.
	patience = 60 * 3600
	// shrinkage is by what power of e waiting has shrunk a job by then. It comes mostly late.
	shrinkage = 8
	// wideShrinkage is the same for a job that needs the whole cluster, after widePatience.
	// Nodes must drain for it sooner or later, and wide jobs that follow each other share one drain.
	wideShrinkage = 9
	widePatience  = 3600
	// widthPower is the power to which a job's processors count in its size.
	widthPower = 1.25
	// halving is the priority that halves a job's size.
	halving = 1000
)

func (p *Policy) isResponsive() bool { return p.Scheduler.Policy == spec.Responsive }

func (s *pass) outOfPatience(j *Job) bool { return s.waited(j) > patience }

func (s *pass) responsive(b *branch) rank {
	if s.outOfPatience(b.oldest) {
		return rank{level: b.oldest.priorities[QOS], own: b.own, score: math.Inf(1)}
	}
	waited := float64(s.waited(b.oldest))
	width := min(1, float64(b.most.procs)/float64(max(1, s.Cluster.total.procs)))
	r := s.responsiveBackfill(b)
	r.score += wideShrinkage * width * width * min(1, waited/widePatience)
	return r
}

// responsiveBackfill gives a wide job no lead, since no nodes drain for a job that backfills.
func (s *pass) responsiveBackfill(b *branch) rank {
	run := s.likelyRun(b)
	// The harmonic mean says how much a wait hurts the job, and the arithmetic one how long others wait for it.
	size := widthPower*math.Log(float64(b.least.procs)) + math.Log(run.Limit*run.Harmonic*run.Arithmetic)/2
	age := float64(s.waited(b.oldest)) / patience
	size -= shrinkage * age * age * age
	return rank{level: b.oldest.priorities[QOS], own: b.own, score: math.Ln2*s.unaged(b)/halving - size}
}

// likelyRun is no higher than that of any job of the branch.
func (s *pass) likelyRun(b *branch) predict.Means {
	history := s.Usage.Past.historyOf(b.oldest.Credentials[User])
	return history.Means(b.least.asked(), b.most.asked(), b.least.walltime.planned())
}

func (z size) asked() predict.Request {
	return predict.Request{Procs: z.procs, Walltime: int64(z.walltime)}
}
