package api

import (
	"context"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// AllJobs, as the id to Delete, stands for every job that the caller may delete.
const AllJobs = "all"

// Deletion ends a job. A running one gets TERM, then KILL.
type Deletion struct {
	Indices idset.Set          `json:"indices,omitzero"` // only these elements of an array
	Grace   *resource.Duration `json:"grace,omitempty"`  // instead of the kill delay
	Message string             `json:"message,omitempty"`
	// Purge completes the job at once, without waiting for its nodes. Operators only.
	Purge bool `json:"purge,omitempty"`
}

// HoldChange sets or lifts holds. An owner may change only the user hold.
type HoldChange struct {
	Holds   job.Holds `json:"holds"`
	Indices idset.Set `json:"indices,omitzero"`
}

// Alteration changes the options that it sets. A new Queue moves the job.
type Alteration struct {
	job.Options
	Holds     *job.Holds       `json:"holds,omitempty"`   // replaces them
	Depends   []job.Dependency `json:"depends,omitempty"` // adds to them
	Indices   idset.Set        `json:"indices,omitzero"`
	SlotLimit *int             `json:"slotLimit,omitempty"`
	// ReplaceDepends drops the dependencies that the job had, so that only Depends are left.
	ReplaceDepends bool `json:"replaceDepends,omitempty"`
}

// Signal is a name such as "USR1" or "SIGTERM", a number, "suspend" or "resume".
type Signal struct {
	Name string `json:"name"`
}

// Message is a line for a running job's output. With neither stream chosen, it goes to standard error.
type Message struct {
	Text   string `json:"text"`
	Stdout bool   `json:"stdout,omitempty"`
	Stderr bool   `json:"stderr,omitempty"`
}

// Run starts a job now, in spite of holds and policy. Operators only.
type Run struct {
	Hosts []string `json:"hosts,omitempty"` // the nodes to choose from; any if empty
}

// Swap names the job with which to change places.
type Swap struct {
	With string `json:"with"`
}

func post[In any](ctx context.Context, c *Client, path string, in In) error {
	_, err := Call[None](ctx, c, "POST", path, &in)
	return err
}

// Delete is qdel.
func (c *Client) Delete(ctx context.Context, id string, d Deletion) error {
	return post(ctx, c, JobPath(id, "delete"), d)
}

// Hold is qhold.
func (c *Client) Hold(ctx context.Context, id string, h HoldChange) error {
	return post(ctx, c, JobPath(id, "hold"), h)
}

// Release is qrls.
func (c *Client) Release(ctx context.Context, id string, h HoldChange) error {
	return post(ctx, c, JobPath(id, "release"), h)
}

// Alter is qalter and qmove.
func (c *Client) Alter(ctx context.Context, id string, a Alteration) error {
	return post(ctx, c, JobPath(id, "alter"), a)
}

// Signal is qsig.
func (c *Client) Signal(ctx context.Context, id string, s Signal) error {
	return post(ctx, c, JobPath(id, "signal"), s)
}

// Message is qmsg.
func (c *Client) Message(ctx context.Context, id string, m Message) error {
	return post(ctx, c, JobPath(id, "message"), m)
}

// Rerun is qrerun.
func (c *Client) Rerun(ctx context.Context, id string) error {
	return post(ctx, c, JobPath(id, "rerun"), None{})
}

// Run is qrun.
func (c *Client) Run(ctx context.Context, id string, r Run) error {
	return post(ctx, c, JobPath(id, "run"), r)
}

// Swap is qorder.
func (c *Client) Swap(ctx context.Context, id string, s Swap) error {
	return post(ctx, c, JobPath(id, "swap"), s)
}

// Shutdown is qterm: the server exits with status 0 and jobs carry on. Managers only.
func (c *Client) Shutdown(ctx context.Context) error {
	return post(ctx, c, "/v1/shutdown", None{})
}
