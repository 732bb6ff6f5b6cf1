package api

import (
	"context"
	"time"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// JobOutcome is how a job ended, in one word.
type JobOutcome string

// The outcomes. In a query, Failed stands for all but Succeeded and Deleted.
const (
	Succeeded   JobOutcome = "succeeded"
	Failed      JobOutcome = "failed"
	TimedOut    JobOutcome = "timeout" // at its limit of walltime or processor time
	OutOfMemory JobOutcome = "memory"
	Preempted   JobOutcome = "preempted"
	Lost        JobOutcome = "lost" // with its node
	Deleted     JobOutcome = "deleted"
)

// JobOutcomes lists them.
func JobOutcomes() []JobOutcome {
	return []JobOutcome{Succeeded, Failed, TimedOut, OutOfMemory, Preempted, Lost, Deleted}
}

// PastJob is a finished job, array or element in brief. Of a job that ran more than once it describes the last run.
type PastJob struct {
	ID      job.ID `json:"id"`
	Name    string `json:"name"`
	Owner   string `json:"owner"`
	Group   string `json:"group"`
	Account string `json:"account,omitempty"`
	Queue   string `json:"queue"`
	QOS     string `json:"qos,omitempty"`

	Outcome JobOutcome `json:"outcome"`
	// Exit and ExitStatus are nil for a job that was deleted while it waited.
	Exit       *job.Exit `json:"exit,omitempty"`
	ExitStatus *int      `json:"exitStatus,omitempty"`

	// The times are whole seconds.
	Submitted time.Time `json:"submitted"`
	Started   time.Time `json:"started,omitzero"`
	Ended     time.Time `json:"ended"`

	// What it held, or asked for if it never ran. For an array, what each element asked for.
	Nodes    int               `json:"nodes"`
	Procs    int               `json:"procs"`
	GPUs     int               `json:"gpus,omitempty"`
	Mem      int64             `json:"mem,omitempty"` // bytes
	Walltime resource.Duration `json:"walltime,omitempty"`

	// Charge is that of all its runs, in the hours of a budget. An array has the sum of its elements'.
	Charge float64 `json:"charge,omitempty"`
	// Used is in whole milliseconds and kibibytes. An array has the sum of its elements' processor time, and their most of the rest.
	Used    job.Usage `json:"used,omitzero"`
	Percent Percent   `json:"percent,omitzero"`
	// Elements is set for an array.
	Elements *ElementCounts `json:"elements,omitempty"`
	// Record is the whole job with its events, if the query asks for it.
	Record *Job `json:"record,omitempty"`
}

// Percent is how much a job used of what it held. A field is nil if the job asked for none, or nothing was measured.
type Percent struct {
	Procs    *int `json:"procs,omitempty"`
	Mem      *int `json:"mem,omitempty"`
	GPUs     *int `json:"gpus,omitempty"`
	Walltime *int `json:"walltime,omitempty"`
}

// ElementCounts is how an array's elements ended.
type ElementCounts struct {
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`    // those that were deleted after they had started too
	Cancelled int `json:"cancelled"` // deleted while they waited, and without a row of their own
}

// MaxPastJobs is the most jobs on one page, and MaxPastRecords the most with their records.
const MaxPastJobs, MaxPastRecords = 10_000, 1000

// PastQuery selects finished jobs. Every field that is set narrows it, and a list matches any of its members.
type PastQuery struct {
	// IDs are as typed. The number of an array selects the array, or with Elements all of them.
	IDs    []string `json:"ids,omitempty"`
	Owners []string `json:"owners,omitempty"`
	// Accounts include those below them.
	Accounts []string     `json:"accounts,omitempty"`
	Queues   []string     `json:"queues,omitempty"`
	Outcomes []JobOutcome `json:"outcomes,omitempty"`
	// Name may have * for any text and ? for any character. An element also has its array's name.
	Name string `json:"name,omitempty"`
	// The job ended at From or later, and before Before.
	From   time.Time `json:"from,omitzero"`
	Before time.Time `json:"before,omitzero"`
	// SubmittedBefore, with From, selects the jobs that were in the cluster at some moment between the two.
	SubmittedBefore time.Time `json:"submittedBefore,omitzero"`

	// Elements lists the elements of arrays instead of the arrays, also of those that have yet to finish.
	Elements bool `json:"elements,omitempty"`
	// Arrays, with Elements, lists their arrays too, which alone tell of the elements that were deleted while they waited.
	Arrays bool `json:"arrays,omitempty"`
	// Records includes PastJob.Record.
	Records bool `json:"records,omitempty"`
	// Limit is the size of the page. The default is 1000.
	Limit int `json:"limit,omitempty"`
	// After is the Next of the page before.
	After *PastCursor `json:"after,omitempty"`
}

// PastCursor is the last job of a page.
type PastCursor struct {
	Ended time.Time `json:"ended"`
	ID    job.ID    `json:"id"`
}

// PastPage is finished jobs, the last to end first.
type PastPage struct {
	Server string    `json:"server"`
	Jobs   []PastJob `json:"jobs"`
	// Next is nil on the last page.
	Next *PastCursor `json:"next,omitempty"`
	// Incomplete is set for a while after an upgrade, until the server has taken in the jobs of the earlier release.
	Incomplete bool `json:"incomplete,omitempty"`
}

// PastJobs is one page of the finished jobs that the caller may see.
func (c *Client) PastJobs(ctx context.Context, q PastQuery) (PastPage, error) {
	return Call[PastPage](ctx, c, "POST", "/v1/past-jobs", &q)
}

// Review looks back on one job. Only an array need not have finished, and then it has no Outcome.
type Review struct {
	Server string `json:"server"`
	// PastJob has its Record.
	PastJob
	// ByOutcome is the indices of an array's finished elements.
	ByOutcome map[JobOutcome]idset.Set `json:"byOutcome,omitempty"`
	// LikeJobs is how many of the owner's like jobs that succeeded were looked at for a Suggestion.
	LikeJobs   int         `json:"likeJobs"`
	Suggestion *Suggestion `json:"suggestion,omitempty"`
	// Lines say all this in words, as the mail at the job's end does.
	Lines []string `json:"lines"`
}

// Suggestion is a smaller request that would have done for the owner's like jobs.
type Suggestion struct {
	// Resources replace the job's own of the same names.
	Resources resource.List `json:"resources"`
	// Wait is how long a job with it would wait if submitted now, and WaitAsAsked one with the
	// job's own request. Either is nil if the scheduler has no date.
	Wait        *resource.Duration `json:"wait,omitempty"`
	WaitAsAsked *resource.Duration `json:"waitAsAsked,omitempty"`
}

// Review is torsion jobs ID.
func (c *Client) Review(ctx context.Context, id string) (Review, error) {
	return Get[Review](ctx, c, JobPath(id, "review"))
}

// Resubmission asks for some finished elements of an array to be submitted again, as a new array.
type Resubmission struct {
	// Outcomes selects the elements. The default is Failed.
	Outcomes []JobOutcome `json:"outcomes,omitempty"`
	// Resources replace those that the array asked for.
	Resources resource.List `json:"resources,omitzero"`
}

// Resubmitted acknowledges the new array.
type Resubmitted struct {
	Receipt
	Indices idset.Set `json:"indices"`
}

// Resubmit is torsion jobs ID --rerun-failed.
func (c *Client) Resubmit(ctx context.Context, id string, r Resubmission) (Resubmitted, error) {
	return Call[Resubmitted](ctx, c, "POST", JobPath(id, "resubmit"), &r)
}
