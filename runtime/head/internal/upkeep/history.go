package upkeep

import (
	"errors"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
)

// prunedAtOnce keeps a prune from delaying the commits that users wait for.
const prunedAtOnce = 500

// keepHistory files finished jobs in the history, and only then prunes their own records.
func (u *Upkeep) keepHistory() error {
	settings := u.Loop.View().Settings
	now := time.Now()
	before := now.Add(-settings.KeepHistoryAt(now))
	crowded := u.Store.Crowded()
	if crowded {
		before = now.Add(-settings.LongestListed())
	}
	filed, err := u.fileJobs(before)
	// A full store takes only deletions, so it may not wait for the filing.
	if filed || err != nil && crowded {
		err = errors.Join(err, u.prune(before))
	}
	return errors.Join(err, u.history.Trim(settings.Spec.Server.JobHistory, now), u.history.TrimScripts())
}

// fileJobs reports whether all that ended before the given time are filed.
func (u *Upkeep) fileJobs(before time.Time) (done bool, err error) {
	for until := time.Now().Add(period); time.Now().Before(until); {
		more, err := u.history.File(before)
		if err != nil || !more {
			return err == nil, err
		}
	}
	return false, nil
}

func (u *Upkeep) prune(before time.Time) error {
	for until := time.Now().Add(period); time.Now().Before(until); {
		stale, err := records.Stale(u.Store, before, prunedAtOnce)
		pruned := false
		if err == nil && len(stale) > 0 {
			err = u.Loop.Do(func(m *state.State) error {
				pruned = m.Prune(stale)
				return nil
			})
		}
		if err != nil || !pruned || len(stale) < prunedAtOnce {
			return err
		}
	}
	return nil
}
