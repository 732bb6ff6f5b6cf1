package api

import (
	"context"
	"net"
)

// Launcher is the command that MPI libraries call instead of rsh.
const Launcher = "pbs_tmrsh"

// OutputQuery asks for what a job has written.
type OutputQuery struct {
	Stderr bool `json:"stderr,omitempty"`
	// Follow waits for a job that has not started, and goes on until it ends.
	Follow bool `json:"follow,omitempty"`
	// Offset skips what an earlier call has read of the given Attempt.
	Offset  int64 `json:"offset,omitempty"`
	Attempt int   `json:"attempt,omitempty"`
}

// OutputPiece is one of the JSON values that answer an OutputQuery.
type OutputPiece struct {
	Attempt int    `json:"attempt,omitempty"`
	Data    []byte `json:"data,omitempty"`
	// End marks the last piece. An answer without one was cut short.
	End     bool   `json:"end,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// Output is qcat: the output of a running job, or that which could not be delivered.
func (c *Client) Output(ctx context.Context, id string, q OutputQuery) (net.Conn, error) {
	return openStream(ctx, c, JobPath(id, "output"), q)
}

// Task is a command to run inside a job.
type Task struct {
	// ID is random. A call with an ID that the node knows resumes that task's channel.
	ID   string `json:"id"`
	Node string `json:"node"`
	// Cookie is PBS_JOBCOOKIE, so that a stale attempt starts nothing in a newer one.
	Cookie string `json:"cookie"`
	// Words is a program and its arguments or, with Shell, one line for the user's shell.
	Words     [][]byte `json:"words"`
	Shell     bool     `json:"shell,omitempty"`
	Variables [][]byte `json:"variables,omitempty"`
	// Slot and Number, if set, are PBS_VNODENUM and PBS_TASKNUM.
	Slot   *int `json:"slot,omitempty"`
	Number int  `json:"number,omitempty"`
}

// Task starts a task, or resumes it, and returns a connection for its channel. Only the job's owner may.
func (c *Client) Task(ctx context.Context, id string, t Task) (net.Conn, error) {
	return openStream(ctx, c, JobPath(id, "task"), t)
}

// Terminal is the user's end of an interactive job.
type Terminal struct {
	// ID is random. Only calls with the ID of the first may resume the channel.
	ID      string `json:"id"`
	Type    string `json:"type,omitempty"` // TERM
	Rows    uint16 `json:"rows"`
	Columns uint16 `json:"columns"`
}

// Terminal waits for an interactive job to start and returns a connection for its channel.
// The server removes an interactive job for which nobody is making this call.
func (c *Client) Terminal(ctx context.Context, id string, t Terminal) (net.Conn, error) {
	return openStream(ctx, c, JobPath(id, "terminal"), t)
}

func openStream[In any](ctx context.Context, c *Client, path string, in In) (net.Conn, error) {
	s, err := Open(ctx, c, "POST", path, &in)
	if err != nil {
		return nil, err
	}
	return s, nil
}
