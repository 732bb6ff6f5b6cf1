package api

import (
	"context"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// MaxAwaited is the most jobs that one EndQuery may name.
const MaxAwaited = 100_000

// EndQuery waits for the first of many jobs to end.
type EndQuery struct {
	// IDs are as typed. They may name arrays, elements, and jobs that have left qstat.
	IDs []string `json:"ids"`
	// All waits for every one of them instead.
	All bool `json:"all,omitempty"`
	// Wait is the longest that the server waits, which it cuts to 30 seconds. With zero it only looks.
	Wait resource.Duration `json:"wait,omitempty"`
}

// JobEnd is a job that is not worth waiting for any longer.
type JobEnd struct {
	// ID is as the query has it.
	ID string `json:"id"`
	// Refusal is set if the job is unknown, or hidden from the caller. The rest is then zero.
	Refusal *Error `json:"refusal,omitempty"`
	// Exit is nil if the job was deleted before it ran.
	Exit    *job.Exit `json:"exit,omitempty"`
	Created time.Time `json:"created,omitzero"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	Usage   job.Usage `json:"usage,omitzero"`
}

// Ends is the jobs of an EndQuery that have ended, in its order.
type Ends struct {
	Jobs []JobEnd `json:"jobs"`
}

// AwaitEnds makes one request. It may return before the query is met: ask again for the jobs that are left.
func (c *Client) AwaitEnds(ctx context.Context, q EndQuery) (Ends, error) {
	return Call[Ends](ctx, c, "POST", "/v1/job-ends", &q)
}
