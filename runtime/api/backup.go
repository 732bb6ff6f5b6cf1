package api

import (
	"context"
	"io"
	"time"
)

// BackupStatus is how the backups stand that the leading server takes by itself.
type BackupStatus struct {
	// Last is when the newest was taken, and File its path on the leader. Both are zero while there is none.
	Last time.Time `json:"last,omitzero"`
	File string    `json:"file,omitempty"`
	// Kept is how many there are, and Bytes their size together.
	Kept  int   `json:"kept"`
	Bytes int64 `json:"bytes"`
	// Error is why the last try failed.
	Error string `json:"error,omitempty"`
	// Copy is nil unless the site has a command that copies them away.
	Copy *BackupCopy `json:"copy,omitempty"`
}

// BackupCopy is how the copying of backups stands.
type BackupCopy struct {
	// Last is when the newest backup that has been copied was taken.
	Last  time.Time `json:"last,omitzero"`
	Error string    `json:"error,omitempty"`
	// Output is the end of what a command that failed printed. Only managers see it.
	Output string `json:"output,omitempty"`
	// Skipped says that this server runs no such command, as under torsion local.
	Skipped bool `json:"skipped,omitempty"`
}

// Public is the status without the command's output, which may quote a secret. It is nil for nil.
func (b *BackupStatus) Public() *BackupStatus {
	if b == nil || b.Copy == nil {
		return b
	}
	public := *b
	public.Copy = new(*b.Copy)
	public.Copy.Output = ""
	return &public
}

// Backup streams the server's whole state, as it was at one moment. Only the server's own user may.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	return Open[None](ctx, c, "GET", "/v1/backup", nil)
}
