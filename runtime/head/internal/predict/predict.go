// Package predict guesses how long a job will run, from how its user's last jobs turned out.
// It knows only jobs that have ended. All times are in seconds.
package predict

import (
	"cmp"
	"slices"
)

// Depth is how many jobs a history holds.
const Depth = 16

// The constants of Means.
const (
	// meanDepth is how many jobs count.
	meanDepth = 8
	// shortestRun is the length below which all runs count the same.
	shortestRun = 10

	// Each past job counts this much of the one after it.
	decay = 0.7
	// A past job counts this much if it asked for another walltime, or for other processors.
	otherWalltime = 0.125
	otherProcs    = 0.5
)

// The constants of Length.
const (
	// Each past job counts this much of the one after it.
	lengthDecay = 0.9
	// A job with another walltime counts this much, divided by the ratio of the two. Beyond maxScale it is left out,
	// as when only one of them has a walltime.
	scaledWeight = 0.2
	maxScale     = 1000
	// quantile is a little above the median, since jobs that arrive later may go first.
	quantile = 0.6
)

// Request is what a job asks for.
type Request struct {
	Procs    int   `json:"procs"`
	Walltime int64 `json:"walltime"`
}

// Run is a job that has ended.
type Run struct {
	Request
	Worked int64 `json:"worked"`
}

// History is a user's last runs, the latest first. It is replaced, never changed.
type History []Run

// With is the history after one more run.
func (h History) With(r Run) History {
	return append(History{r}, h[:min(len(h), Depth-1)]...)
}

// likeness is the least and the most that a past job counts for requests from least to most.
func likeness(past, least, most Request) (lightest, heaviest float64) {
	lightest, heaviest = 1, 1
	if past.Walltime != least.Walltime || past.Walltime != most.Walltime {
		lightest *= otherWalltime
	}
	if past.Walltime < least.Walltime || past.Walltime > most.Walltime {
		heaviest *= otherWalltime
	}
	if past.Procs != least.Procs || past.Procs != most.Procs {
		lightest *= otherProcs
	}
	if past.Procs < least.Procs || past.Procs > most.Procs {
		heaviest *= otherProcs
	}
	return lightest, heaviest
}

// Means are weighted means of a job's time limit and the past runs, each cut to that limit.
type Means struct{ Limit, Harmonic, Arithmetic float64 }

// Means takes a range of requests. If least and most differ, no request between them has a lower mean.
func (h History) Means(least, most Request, limit float64) Means {
	limit = max(shortestRun, limit)
	lightWeights, heavyWeights := 1.0, 1.0
	sum, inverseSum := limit, 1/limit
	recency := 1.0
	for _, past := range h[:min(len(h), meanDepth)] {
		lightest, heaviest := likeness(past.Request, least, most)
		length := min(limit, float64(max(shortestRun, past.Worked)))
		lightWeights += recency * lightest
		heavyWeights += recency * heaviest
		sum += recency * lightest * length
		inverseSum += recency * heaviest / length
		recency *= decay
	}
	return Means{Limit: limit, Harmonic: lightWeights / inverseSum, Arithmetic: sum / heavyWeights}
}

// Length is the likely runtime of a job that has worked that long so far. It takes the job to use as much of its walltime
// as past ones used of theirs, leaving out those that it has outlasted. It is false if that leaves none.
func (h History) Length(walltime, worked int64) (int64, bool) {
	type sample struct {
		length int64
		weight float64
	}
	samples := make([]sample, 0, Depth)
	total, recency := 0.0, 1.0
	for _, past := range h {
		scale := float64(walltime) / float64(max(1, past.Walltime))
		weight := recency
		recency *= lengthDecay
		if past.Walltime != walltime {
			weight *= scaledWeight * min(scale, 1/scale)
		}
		length := int64(max(1, min(float64(walltime), scale*float64(past.Worked))))
		if length > worked && max(scale, 1/scale) <= maxScale {
			samples = append(samples, sample{length, weight})
			total += weight
		}
	}
	slices.SortStableFunc(samples, func(a, b sample) int { return cmp.Compare(a.length, b.length) })
	sum := 0.0
	for _, s := range samples {
		sum += s.weight
		if sum >= quantile*total {
			return s.length, true
		}
	}
	return 0, false
}
