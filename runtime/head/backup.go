package head

import (
	"io"

	"github.com/torsion-hpc/torsion/runtime/head/internal/backup"
)

// The values of backups, restores and repairs.
type (
	BackupInfo     = backup.Info
	RestoreOptions = backup.RestoreOptions
	Restoration    = backup.Restoration
	Salvage        = backup.Salvage
	Repaired       = backup.Repaired
)

// CheckBackup reads a backup to its end, and says what it is or why it cannot be restored.
func CheckBackup(r io.Reader) (BackupInfo, error) { return backup.Check(r) }

// Restore makes a backup the state of a stopped server. It changes nothing unless the backup is whole.
func Restore(o RestoreOptions, r io.Reader) (Restoration, error) { return backup.Restore(o, r) }

// Repair mends the embedded store in a stopped server's folder, if its newest header is damaged.
func Repair(stateDir string) (Repaired, error) { return backup.Repair(stateDir) }
