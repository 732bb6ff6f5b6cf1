// Package query answers questions about a state.View: listings, counts, why a job waits,
// when it will start, and what a configuration would do. It changes nothing, and runs in
// the goroutine of whoever asks, so that the writer pays for no reader.
package query

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// size is how many jobs a record stands for.
func size(j *job.Job) int {
	if j.Array != nil {
		return j.Array.Pending.Len()
	}
	return 1
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
