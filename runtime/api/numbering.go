package api

import "context"

// Numbering tells a server that has lost its state of a job number that the cluster has used.
type Numbering struct {
	Used int64 `json:"used"`
}

// Numbered is the number that the next job gets.
type Numbered struct {
	Next int64 `json:"next"`
}

// NumberAbove makes job numbers go on from a round number at least a million above one that was used,
// unless they are beyond that already. Only the server's own user may.
func (c *Client) NumberAbove(ctx context.Context, used int64) (Numbered, error) {
	return Call[Numbered](ctx, c, "POST", "/v1/config/numbering", &Numbering{used})
}
