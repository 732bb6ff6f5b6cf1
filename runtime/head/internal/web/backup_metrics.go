package web

import (
	"cmp"
	"math"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// backups takes nil while they are off.
func (s scrape) backups(status *api.BackupStatus) {
	taken := cmp.Or(status, &api.BackupStatus{})
	copied := cmp.Or(taken.Copy, &api.BackupCopy{})
	s.gauge("backup_age_seconds", "The age of the newest backup that the server took by itself.")(ageOf(taken.Last))
	s.gauge("backup_failed", "1 if the last try to take a backup failed.")(flag(taken.Error != ""))
	s.gauge("backup_bytes", "The size of the backups that are kept.")(float64(taken.Bytes))
	s.gauge("backup_copy_age_seconds", "The age of the newest backup that has been copied away.")(ageOf(copied.Last))
	s.gauge("backup_copy_failed", "1 if the last try to copy a backup away failed.")(flag(copied.Error != ""))
}

// ageOf is infinite for no backup, so that an alert on the age covers that too.
func ageOf(taken time.Time) float64 {
	if taken.IsZero() {
		return math.Inf(1)
	}
	return time.Since(taken).Truncate(time.Second).Seconds()
}
