package api

import (
	"context"
	"time"
)

// RebootStage is how far a rolling reboot has got with a node.
type RebootStage string

// The stages, in order. The last three are ends.
const (
	RebootWaiting   RebootStage = "waiting"   // for its turn; it takes any job
	RebootDraining  RebootStage = "draining"  // it takes only jobs that end before those that it has
	RebootUpdating  RebootStage = "updating"  // the command runs
	RebootRebooting RebootStage = "rebooting" // until its mom reports another boot id
	RebootChecking  RebootStage = "checking"  // until its health checks pass
	RebootDone      RebootStage = "done"
	RebootFailed    RebootStage = "failed"
	RebootSkipped   RebootStage = "skipped"
)

// Out reports whether the node is out of service at this stage.
func (s RebootStage) Out() bool {
	return s == RebootUpdating || s == RebootRebooting || s == RebootChecking
}

// Ahead reports whether nothing has yet been done to the node.
func (s RebootStage) Ahead() bool { return s == RebootWaiting || s == RebootDraining }

// RebootState is that of a rolling reboot as a whole.
type RebootState string

// The states. In the last two, nodes that are out still finish.
const (
	RebootRunning   RebootState = "running"
	RebootFinished  RebootState = "finished"
	RebootStopped   RebootState = "stopped" // by the server
	RebootCancelled RebootState = "cancelled"
)

// RebootOptions says how nodes are rebooted. A zero number takes its default.
type RebootOptions struct {
	// Batch is how many nodes are out of service at once.
	Batch int `json:"batch,omitempty"`
	// Timeout is how long a node has to come back healthy.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Command is run by sh, as root, on each drained node before its reboot. Only root on a head gives or sees it.
	Command        string        `json:"command,omitempty"`
	CommandTimeout time.Duration `json:"commandTimeout,omitempty"`
}

// NewReboot asks for a rolling reboot.
type NewReboot struct {
	Nodes []string `json:"nodes"`
	RebootOptions
	// DryRun checks the request, and answers with the reboot as it would begin.
	DryRun bool `json:"dryRun,omitempty"`
}

// Reboot is a rolling reboot. Its ID is 0 if there has been none.
type Reboot struct {
	ID      int64       `json:"id,string"`
	By      string      `json:"by,omitempty"`
	Started time.Time   `json:"started,omitzero"`
	State   RebootState `json:"state,omitempty"`
	// Why it was stopped, or by whom it was cancelled.
	Why string `json:"why,omitempty"`
	RebootOptions
	Nodes []RebootNode `json:"nodes,omitempty"`
}

// RebootNode is one node of a rolling reboot.
type RebootNode struct {
	Name  string      `json:"name"`
	Stage RebootStage `json:"stage"`
	Since time.Time   `json:"since"`
	Jobs  int         `json:"jobs,omitempty"`
	Head  bool        `json:"head,omitempty"`
	// Why it failed or was skipped. Output is the end of that of a failed command, for root on a head.
	Why    string `json:"why,omitempty"`
	Output string `json:"output,omitempty"`
}

// Reboot is the latest rolling reboot.
func (c *Client) Reboot(ctx context.Context) (Reboot, error) {
	return Get[Reboot](ctx, c, "/v1/reboot")
}

// StartReboot begins one, or answers with the same one if that is running. Operators only.
func (c *Client) StartReboot(ctx context.Context, r NewReboot) (Reboot, error) {
	return Call[Reboot](ctx, c, "POST", "/v1/reboot", &r)
}

// CancelReboot leaves alone the nodes that have not had their turn.
func (c *Client) CancelReboot(ctx context.Context) error {
	return post(ctx, c, "/v1/reboot/cancel", None{})
}

// ResumeReboot goes on with those nodes after a stop or a cancellation.
func (c *Client) ResumeReboot(ctx context.Context) error {
	return post(ctx, c, "/v1/reboot/resume", None{})
}
