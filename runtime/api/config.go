package api

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// ConfigStatus is the configuration's part of Status.
type ConfigStatus struct {
	Revision int64 `json:"revision"`
	// Refused is the last edit that was refused, until a good one follows.
	Refused *Refusal `json:"refused,omitempty"`
	// Overrides are the qmgr edits in force, and Dropped those that this revision ended.
	Overrides []spec.Override `json:"overrides,omitempty"`
	Dropped   []spec.Dropped  `json:"dropped,omitempty"`
}

// Refusal is an edit of the files that did not come into force.
type Refusal struct {
	Time time.Time `json:"time"`
	// Findings are lines of the form file:line:column: message.
	Findings []string `json:"findings"`
}

// Revision is an entry in the history of the files.
type Revision struct {
	Number int64     `json:"number"`
	Time   time.Time `json:"time"`
	Author string    `json:"author"`
	// Note says how it came about, such as "apply" or "rollback to 3".
	Note string `json:"note,omitempty"`
	// Git is in the entries of History, for files that were applied from a repository.
	Git *GitCommit `json:"git,omitempty"`
	// Changes are from the revision before. Only the first are listed, and More counts the rest.
	Changes []spec.Change  `json:"changes,omitempty"`
	More    int            `json:"more,omitempty"`
	Dropped []spec.Dropped `json:"dropped,omitempty"`
}

// By is the author for a reader. An edit of the server's folder has no user, and is written as in the audit trail.
func (r Revision) By() string {
	if strings.HasPrefix(r.Author, "@") {
		return "(server)" + r.Author
	}
	return r.Author
}

// Source is a revision with its files, and what they compile to.
type Source struct {
	Revision
	Files spec.Files `json:"files"`
	Spec  *spec.Spec `json:"spec"`
}

// Base identifies what is in force: a revision, and a count of the qmgr edits ever made.
type Base struct {
	Revision int64 `json:"revision"`
	Edits    int64 `json:"edits"`
}

// Config is the current revision and what is in force.
type Config struct {
	Source
	Base      Base            `json:"base"`
	Overrides []spec.Override `json:"overrides,omitempty"`
	// InForce is Spec with the overrides.
	InForce *spec.Spec `json:"inForce"`
	Refused *Refusal   `json:"refused,omitempty"`
}

// Config is for managers only, as are History and Source.
func (c *Client) Config(ctx context.Context) (Config, error) {
	return Get[Config](ctx, c, "/v1/config")
}

// History lists the revisions that are kept, oldest first.
func (c *Client) History(ctx context.Context) ([]Revision, error) {
	return Get[[]Revision](ctx, c, "/v1/config/revisions")
}

// Source gets one revision of the history.
func (c *Client) Source(ctx context.Context, number int64) (Source, error) {
	return Get[Source](ctx, c, "/v1/config/revisions/"+strconv.FormatInt(number, 10))
}

// Commit puts files in force.
type Commit struct {
	Files spec.Files `json:"files"`
	// Base is what the author saw in force. If that has changed, the commit is refused with
	// StaleRevision. A dry run may leave it zero.
	Base Base `json:"base"`
	// Author is recorded beside the caller's own name.
	Author string `json:"author,omitempty"`
	Note   string `json:"note,omitempty"`

	AllowRemoval bool `json:"allowRemoval,omitempty"`
	Prune        bool `json:"prune,omitempty"` // drop every override
	// DryRun only reports. It is not refused for want of AllowRemoval.
	DryRun bool `json:"dryRun,omitempty"`
}

// Outcome is what a commit did, or would do.
type Outcome struct {
	// Base is what is in force after the call. That of a dry run is the one to commit with.
	Base Base `json:"base"`
	// NewRevision is whether the files differ from those in force, if only in a comment.
	NewRevision bool `json:"newRevision,omitempty"`
	// Changes are from the old files to the new.
	Changes []spec.Change `json:"changes,omitempty"`
	// Overrides stay in force. InForce is the new files with them.
	Overrides []spec.Override `json:"overrides,omitempty"`
	Dropped   []spec.Dropped  `json:"dropped,omitempty"`
	InForce   *spec.Spec      `json:"inForce"`
	// Removal is what needs AllowRemoval, such as "18 of 20 nodes".
	Removal string `json:"removal,omitempty"`
	// Stranded jobs are waiting and could no longer run. Draining ones are
	// in a removed queue or on a removed node, which stays until they end.
	Stranded []AffectedJob `json:"stranded,omitempty"`
	Draining []AffectedJob `json:"draining,omitempty"`
}

// AffectedJob is a job, or a whole array, that a change of configuration bears on.
type AffectedJob struct {
	ID     string `json:"id"`
	User   string `json:"user"`
	Reason string `json:"reason"`
}

// Commit is torsion plan, apply and rollback, for root on a server host. Files with errors are refused with BadConfiguration.
func (c *Client) Commit(ctx context.Context, commit Commit) (Outcome, error) {
	return Call[Outcome](ctx, c, "POST", "/v1/config", &commit)
}

// Settings is the part of what is in force that any user may see: the server, the queues,
// the nodes, the cluster's counted resources, and the sender and domain of mail.
func (c *Client) Settings(ctx context.Context) (spec.Spec, error) {
	return Get[spec.Spec](ctx, c, "/v1/config/settings")
}

// Edits are those of one qmgr command: all of them take effect, or none.
type Edits struct {
	Edits []spec.Edit `json:"edits"`
}

// Edited has lint's warnings about the settings that were changed.
type Edited struct {
	Warnings []string `json:"warnings,omitempty"`
}

// Edit overrides the files. Operators may enable and start queues; all else is for managers.
func (c *Client) Edit(ctx context.Context, edits ...spec.Edit) (Edited, error) {
	return Call[Edited](ctx, c, "POST", "/v1/config/edits", &Edits{edits})
}
