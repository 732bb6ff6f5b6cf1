package recovery

import (
	"cmp"
	"errors"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/head/internal/audit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Salvage is what a restore has learnt from the later state that it replaces.
type Salvage struct {
	// Offline nodes and Reservations are kept, although the backup lacks them.
	Offline      []string `json:"offline,omitempty"`
	Reservations []string `json:"reservations,omitempty"`
	// LostJobs counts the waiting jobs and arrays that were submitted after the backup. They are not kept.
	LostJobs int `json:"lostJobs,omitempty"`
	// RevivedJobs counts those that wait in the backup and were deleted or held later. They may now run.
	RevivedJobs int `json:"revivedJobs,omitempty"`
}

// Salvaged is what to commit on top of a backup's records, before Restored, from a later state of the same cluster.
func Salvaged(backup, later store.Reader) (Salvage, []store.Group, error) {
	var found Salvage
	next, err := records.NextNumber(backup)
	laterNext, laterErr := records.NextNumber(later)
	if err := errors.Join(err, laterErr); err != nil {
		return found, nil, err
	}
	groups := []store.Group{{store.Put(records.NextKey, max(next, laterNext))}}

	hostsErr := store.Each(backup, records.HostPrefix, func(key string, m records.Marks) error {
		now, err := store.Get[records.Marks](later, key)
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		if now.Offline && !m.Offline {
			m.Offline, m.Fault, m.Carried = true, now.Fault, true
			found.Offline = append(found.Offline, strings.TrimPrefix(key, records.HostPrefix))
		}
		m.Note = cmp.Or(now.Note, m.Note)
		groups = append(groups, store.Group{store.Put(key, m)})
		return err
	})
	bookingsErr := store.Each(later, records.ReservationPrefix, func(key string, b records.Booking) error {
		was, err := store.Get[records.Booking](backup, key)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if was.Request != b.Request || !was.Start.Equal(b.Start) {
			found.Reservations = append(found.Reservations, b.ID)
			groups = append(groups, store.Group{store.Put(key, b)})
		}
		return nil
	})
	jobsErr := later.Scan(records.JobKey(job.NewID(next)), store.End(records.JobPrefix), func(key string, value []byte) error {
		j, err := store.DecodeRaw(key, value, packed.Decode)
		if err != nil {
			return err
		}
		_, isElement := j.ID.Index()
		if !isElement && j.Phase == job.Waiting && (j.Array == nil || !j.Array.Pending.IsZero()) {
			found.LostJobs++
		}
		return nil
	})
	found.RevivedJobs, err = countRevived(backup, later)
	entries, auditErr := audit.Carried(backup, later)
	secrets, secretsErr := laterJoinSecrets(later)
	groups = append(groups, secrets...)
	return found, append(groups, entries...), errors.Join(secretsErr, hostsErr, bookingsErr, jobsErr, auditErr, err)
}

func countRevived(backup, later store.Reader) (n int, err error) {
	err = backup.Scan(records.JobPrefix, store.End(records.JobPrefix), func(key string, value []byte) error {
		was, err := store.DecodeRaw(key, value, packed.Decode)
		if err != nil || was.Phase != job.Waiting {
			return err
		}
		value, err = later.Get(key)
		if errors.Is(err, store.ErrNotFound) {
			value, err = later.Get(records.DoneKey(was.ID))
		}
		if errors.Is(err, store.ErrNotFound) { // pruned long since
			return nil
		}
		if err != nil {
			return err
		}
		is, err := store.DecodeRaw(key, value, packed.Decode)
		if err == nil && stoppedSince(was, is) {
			n++
		}
		return err
	})
	return n, err
}

// stoppedSince reports whether a job that was waiting has been kept from running.
func stoppedSince(was, is *job.Job) bool {
	const byHand = job.UserHold | job.SystemHold | job.OtherHold
	if is.Holds&^was.Holds&byHand != 0 {
		return true
	}
	if is.Array != nil {
		return is.Array.Cancelled.Len() > was.Array.Cancelled.Len()
	}
	ranSince := is.Attempt != nil && (was.Attempt == nil || is.Attempt.Number > was.Attempt.Number)
	return is.Phase == job.Complete && !ranSince
}
