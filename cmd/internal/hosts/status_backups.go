package hosts

import (
	"fmt"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
)

func printBackups(out screen, b *api.BackupStatus) {
	switch {
	case b == nil:
		out.line(plain, "Backups: off")
		return
	case b.Last.IsZero():
		out.line(plain, "Backups: none yet")
	default:
		out.line(plain, "Backups: the last is %s old, %s; %d kept, in %s", age(b.Last), b.File, b.Kept, backupSize(b.Bytes))
	}
	if b.Error != "" {
		out.line(red, "  the last try failed: %s", b.Error)
	}
	if b.Copy != nil {
		printBackupCopy(out, b.Copy)
	}
}

func printBackupCopy(out screen, c *api.BackupCopy) {
	switch {
	case c.Skipped:
		out.line(plain, "  torsion local does not run backups.command")
	case c.Last.IsZero():
		out.line(yellow, "  none has been copied away")
	default:
		out.line(plain, "  the last that was copied away is %s old", age(c.Last))
	}
	if c.Error != "" {
		out.line(red, "  backups.command failed: %s", c.Error)
	}
	if c.Output != "" {
		out.line(plain, "    %s", c.Output)
	}
}

// backupSize keeps a new cluster's backup, of a few kilobytes, from looking empty.
func backupSize(bytes int64) string {
	if bytes < 1e6 {
		return fmt.Sprintf("%.1f kB", float64(bytes)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}

func age(t time.Time) time.Duration { return max(0, time.Since(t)).Truncate(time.Second) }
