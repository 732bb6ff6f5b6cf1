package sim

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
)

const (
	// sampledJobs is the most jobs of a log, evenly spread, whose start is estimated.
	sampledJobs = 3000
	// Estimates may take this much effort in a replay, and that much more for each job that has arrived.
	// Behind a long queue each is costly, and fewer are made.
	baseEffort   = 2_000_000
	effortPerJob = 1000
)

// Estimates says how far from the real starts the two estimates of showstart were, when made at submission.
// It covers a sample of the jobs that had to wait, and for which both had a date.
type Estimates struct {
	Jobs int `json:"jobs"`
	// The errors are medians, in seconds, whether early or late.
	WorstCaseError int64 `json:"worst_case_median_error_s"`
	LikelyError    int64 `json:"likely_median_error_s"`
}

// estimator makes estimates during a replay, which they do not change.
type estimator struct {
	next   int // the next job of the sample
	effort int
	made   []estimate
}

type estimate struct {
	job               int
	worstCase, likely sched.Time
}

// sample follows a pass. It estimates the starts of the sampled jobs that have just arrived and still wait.
func (e *estimator) sample(r *replay) {
	stride := (len(r.workload.Jobs) + sampledJobs - 1) / sampledJobs
	for ; e.next < r.arrived; e.next += stride {
		entry := r.entries[e.next]
		if entry == nil || r.fates[e.next].started || e.effort > baseEffort+effortPerJob*r.arrived {
			continue
		}
		worstCase := r.copy().Estimate(r.now, entry.ID)
		e.effort += worstCase.Effort
		if !worstCase.Dated() {
			continue
		}
		likely := r.copy().Likely(r.now, sched.Element{Array: entry})
		e.effort += likely.Effort
		if likely.Dated() {
			e.made = append(e.made, estimate{e.next, worstCase.Start - r.epoch, min(likely.Start, worstCase.Start) - r.epoch})
		}
	}
}

func (r *replay) copy() sched.Snapshot {
	snapshot := r.Snapshot
	snapshot.Cluster = r.Cluster.Clone()
	return snapshot
}

// judge is nil if no job of the sample waited and then ran.
func (e *estimator) judge(fates []Fate) *Estimates {
	var worstCase, likely []int64
	for _, made := range e.made {
		if fate := &fates[made.job]; fate.ran() {
			worstCase = append(worstCase, distance(int64(made.worstCase), fate.firstStart))
			likely = append(likely, distance(int64(made.likely), fate.firstStart))
		}
	}
	if likely == nil {
		return nil
	}
	return &Estimates{Jobs: len(likely), WorstCaseError: median(worstCase), LikelyError: median(likely)}
}

func distance(a, b int64) int64 { return max(a-b, b-a) }

func median(values []int64) int64 {
	slices.Sort(values)
	return values[len(values)/2]
}
