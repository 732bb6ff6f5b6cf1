// Package recovery works on a store that has gone back in time, by a restore or a repair, before
// a server loads it. It says what to commit so that no job number is used, and no job run, twice.
package recovery

import (
	"errors"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/audit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Operator is who restores, as in an audit entry.
type Operator struct{ User, Host, Author string }

// Restored is what must be committed on top of a backup's records.
func Restored(r store.Reader, by Operator, backup, now time.Time) (groups []store.Group, err error) {
	next, err := records.NextNumber(r)
	if err != nil {
		return nil, err
	}
	groups = []store.Group{{store.Put(records.NextKey, records.PastGap(next)), store.Put(records.RestoredKey, records.Restoration{Backup: backup, ID: now.UnixNano()})}}
	// Any token or session may have been revoked since, and any link used.
	groups = append(groups, store.Group{store.DeletePrefix(records.CredentialPrefix)})
	trail, err := audit.Load(r)
	if err != nil {
		return nil, err
	}
	entry := api.AuditEntry{
		Time: now, User: by.User, Host: by.Host, Author: by.Author,
		Action: api.AuditRestore, Detail: "back to the state of " + backup.Format(time.RFC3339),
	}
	groups = append(groups, trail.Add(entry, false)...)
	err = store.Each(r, records.HostPrefix, func(key string, m records.Marks) error {
		m.Awaited = m.Key != "" // a host that never enrolled has run nothing
		groups = append(groups, store.Group{store.Put(key, m)})
		return nil
	})
	// An attempt that still waited for its other nodes may have run since, so it must never pass for one that did not.
	jobsErr := r.Scan(records.JobPrefix, store.End(records.JobPrefix), func(key string, value []byte) error {
		j, err := store.DecodeRaw(key, value, packed.Decode)
		if err == nil && j.Phase == job.Active && !j.Attempt.Launched {
			j.Attempt.Launched = true
			groups = append(groups, store.Group{store.PutRaw(key, packed.Encode(j))})
		}
		return err
	})
	return groups, errors.Join(err, jobsErr)
}
