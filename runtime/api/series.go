package api

import (
	"context"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// JobSeries is what a job has used over time.
type JobSeries struct {
	ID     job.ID `json:"id"`
	Server string `json:"server"`
	// Attempts has the latest that were measured, oldest first. An array has none, but its elements do.
	Attempts []AttemptSeries `json:"attempts"`
}

// AttemptSeries is one run of a job, summed over its nodes.
type AttemptSeries struct {
	Attempt int       `json:"attempt"`
	Started time.Time `json:"started"`
	Running bool      `json:"running,omitempty"`
	// Seconds is how long it has lasted, suspensions included.
	Seconds float64 `json:"seconds"`
	// Nodes, Procs, Mem and GPUs are what it held. Mem is in bytes, and 0 if it asked for none.
	Nodes int   `json:"nodes"`
	Procs int   `json:"procs"`
	Mem   int64 `json:"mem,omitempty"`
	GPUs  int   `json:"gpus,omitempty"`
	// Points are in order. A time that none covers was not measured.
	Points []SeriesPoint `json:"points"`
}

// SeriesPoint is a stretch of an attempt. A peak is the sum of each node's highest reading in it.
type SeriesPoint struct {
	// From and To are in seconds since the attempt's start.
	From float64 `json:"from"`
	To   float64 `json:"to"`
	// Nodes is how many were measured. If the attempt has more, the sums are too low.
	Nodes int    `json:"nodes"`
	Procs AtWork `json:"procs"`
	// Mem is the peak, in bytes.
	Mem int64 `json:"mem"`
	// GPUs and GPUMem, a peak in bytes, are absent if they were not measured.
	GPUs   *AtWork `json:"gpus,omitempty"`
	GPUMem *int64  `json:"gpuMem,omitempty"`
}

// AtWork is how many processors or GPUs were at work: 1.5 is one at full use and one at half.
type AtWork struct {
	Mean float64 `json:"mean"`
	Peak float64 `json:"peak"`
}

// Series is the use over time of a job in qstat or in the history.
func (c *Client) Series(ctx context.Context, id string) (JobSeries, error) {
	return Get[JobSeries](ctx, c, JobPath(id, "series"))
}
