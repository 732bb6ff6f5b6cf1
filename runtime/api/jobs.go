package api

import (
	"context"
	"net/url"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Submission is a new job. The server takes its owner from the connection.
type Submission struct {
	// Options must have a Name. An output path that is not set goes to WorkDir.
	job.Options
	job.Payload
	WorkDir     string           `json:"workDir"`
	Server      string           `json:"server,omitempty"` // from -q queue@server; must be this one
	Hold        bool             `json:"hold,omitempty"`
	Interactive bool             `json:"interactive,omitempty"`
	Depends     []job.Dependency `json:"depends,omitempty"`
	Indices     idset.Set        `json:"indices,omitzero"` // makes it an array
	SlotLimit   *int             `json:"slotLimit,omitempty"`
	// As submits for another user, which only a manager may. With OrAccount (qsub -P),
	// the name is taken as the account if the caller is no manager or there is no such user.
	As        string `json:"as,omitempty"`
	OrAccount bool   `json:"orAccount,omitempty"`
	// Unfiltered has the job refused with FilterFirst if the site has a submit filter.
	Unfiltered bool `json:"unfiltered,omitempty"`
	// Filtered says that the script has passed the site's submit filter. Where there is one, a token must say so.
	Filtered bool `json:"filtered,omitempty"`
	// Dialect is absent for PBS. The server refuses one that it does not have.
	Dialect job.Dialect `json:"dialect,omitempty"`
	// Advice from qsub goes to the job's events.
	Advice []string `json:"advice,omitempty"`
}

// Receipt acknowledges a job that is safely stored.
type Receipt struct {
	ID     job.ID `json:"id"`
	Server string `json:"server"`
	// Trial is set only by Try, which stores nothing.
	Trial *Trial `json:"trial,omitempty"`
}

// Trial is what would become of a job. It passes over holds and dependencies.
type Trial struct {
	Queue string `json:"queue"`
	Procs int    `json:"procs"`
	Estimate
}

// Try checks a submission, and queues nothing. The id is the one that the next job will have.
func (c *Client) Try(ctx context.Context, s *Submission) (Receipt, error) {
	return Call[Receipt](ctx, c, "POST", "/v1/job-trials", s)
}

// Submit queues a job.
func (c *Client) Submit(ctx context.Context, s *Submission) (Receipt, error) {
	return Call[Receipt](ctx, c, "POST", "/v1/jobs", s)
}

// Job is a job's record with what the server derives from it. The comment of a
// waiting job is the current reason for its wait.
type Job struct {
	job.Job
	State job.State `json:"state"`
	// Dependents is the waiting jobs that name this one, as Before kinds.
	Dependents []job.Dependency `json:"dependents,omitempty"`
	// Payload lacks the script. It is given on request, to the owner, operators and managers.
	Payload *job.Payload `json:"payload,omitempty"`
}

// JobRow is the little that qstat's default view needs, which is many times cheaper to list.
type JobRow struct {
	ID    job.ID    `json:"id"`
	Name  string    `json:"name"`
	Owner string    `json:"owner"`
	Queue string    `json:"queue"`
	State job.State `json:"state"`
	// CPU is nil until the job has started.
	CPU *resource.Duration `json:"cpu,omitempty"`
}

// Jobs lists the selected jobs that the caller may see.
func (c *Client) Jobs(ctx context.Context, q JobQuery) (Listing[Job], error) {
	return Get[Listing[Job]](ctx, c, "/v1/jobs?"+q.encode())
}

// JobRows is Jobs in brief.
func (c *Client) JobRows(ctx context.Context, q JobQuery) (Listing[JobRow], error) {
	return Get[Listing[JobRow]](ctx, c, "/v1/job-rows?"+q.encode())
}

// Await returns once the job is complete. An array's exit status is that of
// the first element to fail, or 0.
func (c *Client) Await(ctx context.Context, id job.ID) (Job, error) {
	for {
		j, err := Get[Job](ctx, c, JobPath(id.String(), "end"))
		if err != nil || j.Phase == job.Complete {
			return j, err
		}
	}
}

// JobPath is the route of something about a job, whose id is as typed.
func JobPath(id, what string) string { return "/v1/jobs/" + url.PathEscape(id) + "/" + what }
