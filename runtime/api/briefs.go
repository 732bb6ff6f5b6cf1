package api

import (
	"context"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// JobBrief is a job as squeue lists it: with why it waits, and as cheap as a JobRow.
type JobBrief struct {
	ID job.ID `json:"id"`
	// Name lacks an element's index.
	Name string `json:"name"`
	// Traits are left out of an answer where they equal those of the job before. EachBrief fills them in.
	*Traits `json:"traits,omitempty"`
	// Elapsed and Nodes are those of a job that runs or has ended.
	Elapsed resource.Duration `json:"elapsed,omitempty"`
	Nodes   []string          `json:"nodes,omitempty"`
	Array   *job.Array        `json:"array,omitempty"`
	// Detail is there if JobQuery.Detail asked for it.
	Detail *JobDetail `json:"detail,omitempty"`
}

// Traits are what the jobs of one sweep have in common. Those of an array are its waiting elements'.
type Traits struct {
	Owner string    `json:"owner"`
	Queue string    `json:"queue"`
	State job.State `json:"state"`
	// Stopping is whether the server has ordered the end of its run.
	Stopping bool      `json:"stopping,omitempty"`
	Holds    job.Holds `json:"holds,omitempty"`
	// Exit is nil until it is complete, and stays so if it never ran.
	Exit *job.Exit `json:"exit,omitempty"`
	// NodeCount and Procs are what it asks for, until it has started.
	NodeCount int               `json:"nodeCount"`
	Procs     int               `json:"procs"`
	Walltime  resource.Duration `json:"walltime,omitempty"`
	// Wait and Priority are set while it waits. A held job has no priority.
	Wait     Wait  `json:"wait,omitzero"`
	Priority int64 `json:"priority,omitempty"`
}

// Wait is the kind of a job.Reason, without its figures.
type Wait struct {
	Rule    job.Rule    `json:"rule"`
	Measure job.Measure `json:"measure,omitempty"`
	// Unmeetable marks a dependency that can never be met.
	Unmeetable bool `json:"unmeetable,omitempty"`
	// Behind is whether another job of its queue has reserved a start ahead of it.
	Behind bool `json:"behind,omitempty"`
}

// JobDetail is the rest of a JobBrief.
type JobDetail struct {
	// Job has no events, and of its fields for readers only Depends.
	Job job.Job `json:"job"`
	// Start and Reserved are the start and the nodes that the scheduler has reserved for it, if any.
	Start    time.Time `json:"start,omitzero"`
	Reserved []string  `json:"reserved,omitempty"`
	// SubmitArgs is that of the payload, if the query asked for it and the caller may see it.
	SubmitArgs string `json:"submitArgs,omitempty"`
}

// EachBrief visits the selected jobs. An array is followed by those of its elements that have a record.
// q.ID may give an array's number without the brackets.
func (c *Client) EachBrief(ctx context.Context, q JobQuery, visit func(Listed[JobBrief])) error {
	traits := new(Traits)
	// This sees every job, also one that is not visited because an earlier try had it.
	idOf := func(b *JobBrief) job.ID {
		if b.Traits == nil {
			b.Traits = traits
		}
		traits = b.Traits
		return b.ID
	}
	return readListing(ctx, c, "/v1/job-briefs?"+q.encode(), idOf, visit)
}

// Requeuing sends a running job to the back of its queue.
type Requeuing struct {
	// Hold gives it the user hold.
	Hold bool `json:"hold,omitempty"`
}

// Requeue is Rerun for a job's owner, whose job loses its place in line.
func (c *Client) Requeue(ctx context.Context, id string, r Requeuing) error {
	return post(ctx, c, JobPath(id, "requeue"), r)
}
