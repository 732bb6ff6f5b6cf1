package recovery

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// What a store needs, beside Restored, when a repair has taken it back by one commit.

// LastJobChange is the latest time at which a stored job changed, or zero if there is none.
func LastJobChange(r store.Reader) (last time.Time, err error) {
	for _, prefix := range []string{records.JobPrefix, records.DonePrefix} {
		err := eachStoredJob(r, prefix, func(_ string, j *job.Job) {
			if j.Modified.After(last) {
				last = j.Modified
			}
		})
		if err != nil {
			return last, err
		}
	}
	return last, nil
}

// HoldDeleted puts a user hold on those of the jobs that still wait, and lists them. It does not delete
// them, since the accounting record of an array's deletion does not say which elements were meant.
func HoldDeleted(r store.Reader, deleted map[job.ID]bool) (groups []store.Group, held []string, err error) {
	err = eachStoredJob(r, records.JobPrefix, func(key string, j *job.Job) {
		if !deleted[j.ID] || j.Phase != job.Waiting {
			return
		}
		j.Holds |= job.UserHold
		j.Remarks = []job.Event{{Kind: job.EventHeldByRepair}}
		groups = append(groups, store.Group{store.PutRaw(key, packed.Encode(j))})
		held = append(held, j.ID.String())
	})
	return groups, held, err
}

func eachStoredJob(r store.Reader, prefix string, visit func(key string, j *job.Job)) error {
	return r.Scan(prefix, store.End(prefix), func(key string, value []byte) error {
		j, err := store.DecodeRaw(key, value, packed.Decode)
		if err == nil {
			visit(key, j)
		}
		return err
	})
}
