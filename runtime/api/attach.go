package api

import (
	"context"
	"net"
)

// Attachment is a shell or a command that a job's owner runs inside it.
type Attachment struct {
	// ID is random. A call with an ID that the node knows resumes that channel.
	ID string `json:"id"`
	// Attempt is the job's run, so that a call which resumes starts nothing in a later one.
	Attempt int `json:"attempt"`
	// Node is by default the one that runs the script.
	Node string `json:"node,omitempty"`
	// Words is a program and its arguments. Without any, it is the job's shell.
	Words [][]byte `json:"words,omitempty"`
	// Screen asks for a terminal.
	Screen *Screen `json:"screen,omitempty"`
	// Display starts, instead of a command, the relay of the X11 display of a job that has one.
	Display bool `json:"display,omitempty"`
	// Leave hangs up on what an earlier call with the ID has started.
	Leave bool `json:"leave,omitempty"`
}

// Screen is the caller's terminal.
type Screen struct {
	Type    string `json:"type,omitempty"` // TERM
	Rows    uint16 `json:"rows"`
	Columns uint16 `json:"columns"`
}

// Attach starts an attachment, or resumes it, and returns a connection for its channel. Only the job's owner may.
func (c *Client) Attach(ctx context.Context, id string, a Attachment) (net.Conn, error) {
	return openStream(ctx, c, JobPath(id, "attach"), a)
}
