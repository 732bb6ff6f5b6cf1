package backup

import (
	"fmt"
	"os"

	"github.com/torsion-hpc/torsion/runtime/head/internal/identity"
	"github.com/torsion-hpc/torsion/runtime/head/internal/recovery"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// Restoration is what a restore has put in place.
type Restoration struct {
	Info
	// Replaced is nil unless a later state of the same cluster was there, and could be read.
	Replaced *Salvage `json:"replaced,omitempty"`
	// Revoked is the backup's join secrets, if there was no such state to say which are still valid.
	Revoked []string `json:"revoked,omitempty"`
}

// Salvage is what a restore has learnt from the state that it replaces.
type Salvage recovery.Salvage

// salvage adds to a backup's records what can be kept of the state that they replace.
func (o RestoreOptions) salvage(backup store.Store) (*Salvage, error) {
	later, done := o.openReplaced()
	if later == nil {
		return nil, nil
	}
	defer done()
	ours, err := store.Get[identity.Identity](backup, identity.Key)
	if err != nil {
		return nil, fmt.Errorf("read the backup's identity: %w", err)
	}
	// A state that is damaged, another cluster's, or older than the backup knows nothing of what came after it.
	theirs, err := store.Get[identity.Identity](later, identity.Key)
	if err != nil || theirs.Store != ours.Store || theirs.Epoch < ours.Epoch {
		return nil, nil
	}
	found, groups, err := recovery.Salvaged(backup, later)
	if err != nil {
		return nil, nil
	}
	if found.LostJobs+found.RevivedJobs > 0 && !o.Force {
		return nil, fmt.Errorf("the backup is out of date (waiting jobs that would be lost: %d; deleted or held ones that would run: %d). "+
			"Close the queues with qdisable and take another backup, or add --force", found.LostJobs, found.RevivedJobs)
	}
	return (*Salvage)(&found), backup.Commit(groups)
}

// openReplaced returns no reader if there is no state that can be read.
func (o RestoreOptions) openReplaced() (later store.Reader, done func()) {
	path := statedir.Dir(o.StateDir).Store()
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		db, err := store.Open(path)
		if err != nil {
			return nil, nil
		}
		return db, func() { db.Close() }
	}
	replaced := o.Etcd
	if o.MemberSocket != "" {
		replaced = store.MemberAt(o.MemberSocket)
	} else if !o.Etcd.Used() || !o.Force {
		return nil, nil
	}
	etcd, err := store.DialEtcd(replaced)
	if err != nil {
		return nil, nil
	}
	return etcd, func() { etcd.Close() }
}
