// Package predict guesses how long a job will run, from how its user's last jobs turned out.
// It knows only jobs that have ended. All times are in seconds.
package predict

import (
	"cmp"
	"slices"
)

const (
	// Depth is how many jobs a history holds.
	Depth = 8
	// ShortestRun is the length below which all runs count the same.
	ShortestRun = 10

	// Each past job counts this much of the one after it.
	decay = 0.7
	// A past job counts this much if it asked for another walltime, or for other processors.
	otherWalltime = 0.25
	otherProcs    = 0.5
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
	// Ended is 0 in a record of store format 1.
	Ended int64 `json:"ended,omitempty"`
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

// Harmonic is a weighted harmonic mean of limit and the past runs, each cut to limit.
// If least and most differ, the result is no higher than that of any request between them.
func (h History) Harmonic(least, most Request, limit float64) float64 {
	weights, sum, recency := 1.0, 1/limit, 1.0
	for _, past := range h {
		lightest, heaviest := likeness(past.Request, least, most)
		weights += recency * lightest
		sum += recency * heaviest / min(limit, float64(max(ShortestRun, past.Worked)))
		recency *= decay
	}
	return weights / sum
}

// Median is the weighted median of the past runs that lasted longer than a job has worked so far,
// and at most the job's walltime. It is false if no run lasted that long.
func (h History) Median(r Request, worked int64) (int64, bool) {
	type sample struct {
		length int64
		weight float64
	}
	samples := make([]sample, 0, Depth)
	total, recency := 0.0, 1.0
	for _, past := range h {
		weight, _ := likeness(past.Request, r, r)
		weight *= recency
		recency *= decay
		length := max(1, past.Worked)
		if past.Worked >= past.Walltime { // it would have taken whatever it was given
			length = r.Walltime
		}
		if length > worked {
			samples = append(samples, sample{min(length, r.Walltime), weight})
			total += weight
		}
	}
	slices.SortStableFunc(samples, func(a, b sample) int { return cmp.Compare(a.length, b.length) })
	sum := 0.0
	for _, s := range samples {
		sum += s.weight
		if sum >= total/2 {
			return s.length, true
		}
	}
	return 0, false
}
