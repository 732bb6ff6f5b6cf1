package api

import (
	"context"
	"net"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// StepCall asks one of a job's nodes to take part in a step.
type StepCall struct {
	// ID is random, and the same for all the step's nodes. A call with an ID that the node knows resumes that channel.
	ID string `json:"id"`
	// Attempt and Cookie, if set, must be the current run's, so that a stale one starts nothing in a newer one.
	Attempt int    `json:"attempt,omitempty"`
	Cookie  string `json:"cookie,omitempty"`
	// Part is the node's place among the attempt's parts.
	Part int `json:"part,omitempty"`
	// Variables are NAME=value, and take the place of those that the job was submitted with.
	Variables [][]byte `json:"variables,omitempty"`
}

// Step returns a connection for the channel between a step's caller and one of its nodes. Only the job's owner may.
func (c *Client) Step(ctx context.Context, id string, s StepCall) (net.Conn, error) {
	return openStream(ctx, c, JobPath(id, "step"), s)
}

// AimedSignal is a signal for some of a job's processes.
type AimedSignal struct {
	// Number is the signal's on Linux.
	Number int            `json:"number"`
	To     job.Recipients `json:"to"`
	// Step narrows job.ToTasks to one step, and so does Call, which is the ID of its StepCall.
	Step *int   `json:"step,omitempty"`
	Call string `json:"call,omitempty"`
	// Abandon says that the step's caller has gone, so that nothing waits for it.
	Abandon bool `json:"abandon,omitempty"`
}

// SignalSome is Signal for a job's script alone, its tasks, or one step. KILL cancels a step.
func (c *Client) SignalSome(ctx context.Context, id string, s AimedSignal) error {
	return post(ctx, c, JobPath(id, "signal-some"), s)
}
