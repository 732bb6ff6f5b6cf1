// Package predict guesses how long a job will run, from how its user's last jobs turned out.
// It knows only jobs that have ended. All times are in seconds.
package predict

import (
	"cmp"
	"math"
	"slices"
)

// Depth is how many jobs a history holds.
const Depth = 16

const (
	// Each past job counts this much of the one after it.
	decay = 0.75
	// A past job counts this much if it asked for another walltime.
	otherWalltime = 0.1
)

// The constants of Means.
const (
	// shortestRun is the length below which all runs count the same.
	shortestRun = 10
	// A past job counts this much if it asked for other processors.
	otherProcs = 0.5
)

// The constants of Length.
const (
	// A past job counts this much if it asked for other processors.
	lengthOtherProcs = 0.3
	// A past job counts less by the ratio of its walltime to the job's. Beyond maxScale it is left out,
	// as when only one of them has a walltime.
	maxScale = 1000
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

// Middle lies between the harmonic mean, which one short run pulls far down, and the arithmetic one.
func (m Means) Middle() float64 { return math.Sqrt(m.Harmonic * m.Arithmetic) }

// Means takes a range of requests. If least and most differ, no request between them has a lower mean.
func (h History) Means(least, most Request, limit float64) Means {
	limit = max(shortestRun, limit)
	lightWeights, heavyWeights := 1.0, 1.0
	sum, inverseSum := limit, 1/limit
	recency := 1.0
	for _, past := range h {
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
func (h History) Length(asked Request, worked int64) (int64, bool) {
	type sample struct {
		length int64
		weight float64
	}
	samples := make([]sample, 0, Depth)
	total, recency := 0.0, 1.0
	for _, past := range h {
		scale := float64(asked.Walltime) / float64(max(1, past.Walltime))
		weight := recency
		recency *= decay
		if past.Walltime != asked.Walltime {
			weight *= otherWalltime * min(scale, 1/scale)
		}
		if past.Procs != asked.Procs {
			weight *= lengthOtherProcs
		}
		length := int64(max(1, min(float64(asked.Walltime), scale*float64(past.Worked))))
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
