package records

import (
	"errors"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// numberGap is skipped after a restore, for the jobs that were submitted since the backup and never reached a node.
const numberGap = 1_000_000

// NextNumber reads the next job number, which is 0 until there has been a job.
func NextNumber(r store.Reader) (int64, error) {
	next, err := store.Get[int64](r, NextKey)
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	}
	return next, err
}

// PastGap is a round number at least numberGap above n.
func PastGap(n int64) int64 { return (n/numberGap + 2) * numberGap }

// Restoration is the store's last restore.
type Restoration struct {
	Backup time.Time `json:"backup"`
	// ID tells it from another restore of the same backup. It is 0 if there has been none.
	ID int64 `json:"id"`
}
