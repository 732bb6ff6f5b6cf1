package backup

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/accounting"
	"github.com/torsion-hpc/torsion/runtime/head/internal/recovery"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// Repaired says what Repair did. It is zero for a store that needed no repair.
type Repaired struct {
	store.Repaired
	// Held lists the waiting jobs that the lost commit may have deleted.
	Held []string
	// Revoked lists the join secrets, one of which that commit may have revoked.
	Revoked []string
}

// Repair mends the embedded store in a stopped server's folder, if its newest header is damaged.
// A store that has to go back a commit begins again like a restored one.
func Repair(stateDir string) (Repaired, error) {
	dir := statedir.Dir(stateDir)
	var held, revoked []string
	repaired, err := store.Repair(dir.Store(), func(db store.Store) error {
		last, err := recovery.LastJobChange(db)
		if err != nil {
			return err
		}
		if last.IsZero() {
			last = time.Unix(1, 0) // the nodes recall all that they know
		}
		deleted, err := accounting.DeletedSince(dir.Accounting(), last)
		if err != nil {
			return err
		}
		var holds []store.Group
		holds, held, err = recovery.HoldDeleted(db, deleted)
		if err != nil {
			return err
		}
		if err := db.Commit(holds); err != nil {
			return err
		}
		revoked, err = recovery.RevokeJoinSecrets(db)
		if err != nil {
			return err
		}
		_, err = markRestored(db, last)
		return err
	})
	if err != nil {
		return Repaired{}, dir.Advise(err)
	}
	return Repaired{Repaired: repaired, Held: held, Revoked: revoked}, nil
}
