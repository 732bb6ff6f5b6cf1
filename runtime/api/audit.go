package api

import (
	"context"
	"time"
)

// AuditAction is a kind of change.
type AuditAction string

// The actions.
const (
	AuditMark       AuditAction = "mark"
	AuditHold       AuditAction = "hold"
	AuditRelease    AuditAction = "release"
	AuditDelete     AuditAction = "delete"
	AuditAlter      AuditAction = "alter"
	AuditMove       AuditAction = "move"
	AuditOrder      AuditAction = "order"
	AuditSignal     AuditAction = "signal"
	AuditMessage    AuditAction = "message"
	AuditRerun      AuditAction = "rerun"
	AuditRun        AuditAction = "run"
	AuditPriority   AuditAction = "priority"
	AuditSubmit     AuditAction = "submit"
	AuditReserve    AuditAction = "reserve"
	AuditUnreserve  AuditAction = "unreserve"
	AuditScheduling AuditAction = "scheduling"
	AuditOverride   AuditAction = "override"
	AuditApply      AuditAction = "apply"
	AuditUpgrade    AuditAction = "upgrade"
	AuditEnrol      AuditAction = "enrol"
	AuditJoin       AuditAction = "join"
	AuditJoinSecret AuditAction = "join-secret"
	AuditBackup     AuditAction = "backup"
	AuditRestore    AuditAction = "restore"
	AuditShutdown   AuditAction = "shutdown"
	AuditReboot     AuditAction = "reboot"
	AuditWake       AuditAction = "wake"
	AuditToken      AuditAction = "token"
	AuditLogin      AuditAction = "login"
)

// AuditActions lists them.
func AuditActions() []AuditAction {
	return []AuditAction{
		AuditMark, AuditHold, AuditRelease, AuditDelete, AuditAlter, AuditMove, AuditOrder, AuditSignal, AuditMessage, AuditRerun, AuditRun,
		AuditPriority, AuditSubmit, AuditReserve, AuditUnreserve, AuditScheduling, AuditOverride, AuditApply, AuditUpgrade,
		AuditEnrol, AuditJoin, AuditJoinSecret, AuditBackup, AuditRestore, AuditShutdown, AuditReboot, AuditWake, AuditToken, AuditLogin,
	}
}

// AuditEntry is one change.
type AuditEntry struct {
	Time time.Time `json:"time"`
	// User and Host are the caller, as a kernel vouched for them. User is empty for what the server found by itself,
	// such as an edit of its folder.
	User string `json:"user"`
	Host string `json:"host"`
	// Via names the token or session by which the user acted, such as "token 3f9c0a71d2b84e65". Host is then where it was made.
	Via string `json:"via,omitempty"`
	// Author is who says that they worked through that user, as torsion apply does over SSH.
	Author string      `json:"author,omitempty"`
	Action AuditAction `json:"action"`
	// Targets are job ids, hosts, reservations or settings.
	Targets []string `json:"targets,omitempty"`
	// Owner is that of the jobs.
	Owner  string `json:"owner,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// MaxAuditLimit is the most entries of one answer.
const MaxAuditLimit = 100_000

// AuditQuery selects entries. What is empty selects all.
type AuditQuery struct {
	// From and To are YYYY-MM-DD by the server's clock, both included.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Users match an entry's User, or the user of its Author.
	Users   []string      `json:"users,omitempty"`
	Actions []AuditAction `json:"actions,omitempty"`
	// Targets match an array's elements too, and the settings below a path.
	Targets []string `json:"targets,omitempty"`
	Owners  []string `json:"owners,omitempty"`
	// Limit keeps only the latest so many. The default is MaxAuditLimit.
	Limit int `json:"limit,omitempty"`
}

// Audit is entries, the oldest first.
type Audit struct {
	Entries []AuditEntry `json:"entries"`
	// More counts the older entries that match too.
	More int `json:"more,omitempty"`
	// Gaps are where entries that might have matched have made room for later ones.
	Gaps []AuditGap `json:"gaps,omitempty"`
}

// AuditGap says that a user's changes of one kind are known only since a time.
type AuditGap struct {
	User    string      `json:"user"`
	Action  AuditAction `json:"action"`
	OwnJobs bool        `json:"ownJobs,omitempty"`
	Since   time.Time   `json:"since"`
}

// Audit is torsion audit. Operators only.
func (c *Client) Audit(ctx context.Context, q AuditQuery) (Audit, error) {
	return Call[Audit](ctx, c, "POST", "/v1/audit", &q)
}

// Upgrade says that hosts have been given other programs.
type Upgrade struct {
	Author string   `json:"author,omitempty"`
	Hosts  []string `json:"hosts"`
	// Daemon is "server", "store" or "mom".
	Daemon string `json:"daemon"`
}

// RecordUpgrade enters it in the audit trail. Root only.
func (c *Client) RecordUpgrade(ctx context.Context, u Upgrade) error {
	return post(ctx, c, "/v1/audit/upgrades", u)
}
