package api

import (
	"context"
	"strconv"
)

// GitCommit is where a revision's files came from.
type GitCommit struct {
	Commit string `json:"commit"`
	// Message is cut at MaxCommitMessage characters.
	Message string `json:"message"`
	// Dirty says that the files differed from those of the commit.
	Dirty bool `json:"dirty,omitempty"`
}

// MaxCommitMessage is how much of a message is kept.
const MaxCommitMessage = 2000

// NoteCommit records the commit of the revision in force. One that is recorded stays, unless it is dirty and this one is not. Root only.
func (c *Client) NoteCommit(ctx context.Context, revision int64, commit GitCommit) error {
	return post(ctx, c, "/v1/config/revisions/"+strconv.FormatInt(revision, 10)+"/git", commit)
}
