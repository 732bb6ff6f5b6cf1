package head

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/torsion-hpc/torsion/runtime/head/internal/accounting"
	"github.com/torsion-hpc/torsion/runtime/head/internal/recovery"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// Repaired says what Repair did. It is zero for a store that needed no repair.
type Repaired struct {
	store.Repaired
	// Held lists the waiting jobs that the lost commit may have deleted.
	Held []string
}

// Repair mends the embedded store in a stopped server's folder, if its newest header is damaged.
// A store that has to go back a commit begins again like a restored one.
func Repair(stateDir string) (Repaired, error) {
	var held []string
	repaired, err := store.Repair(filepath.Join(stateDir, storeFile), func(db store.Store) error {
		last, err := recovery.LastJobChange(db)
		if err != nil {
			return err
		}
		if last.IsZero() {
			last = time.Unix(1, 0) // the nodes recall all that they know
		}
		deleted, err := accounting.DeletedSince(filepath.Join(stateDir, accountingDir), last)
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
		_, err = beginAgain(db, last)
		return err
	})
	if err != nil {
		return Repaired{}, withWayOut(err, stateDir)
	}
	return Repaired{Repaired: repaired, Held: held}, nil
}

// withWayOut adds to the refusal of a damaged store what the administrator can do.
func withWayOut(err error, stateDir string) error {
	switch {
	case errors.Is(err, store.ErrNewestHeader):
		if absolute, err := filepath.Abs(stateDir); err == nil {
			stateDir = absolute
		}
		return fmt.Errorf("%w. Nothing was changed. To rebuild the header, run on this host: torsion repair --state %s", err, shellquote.Join(stateDir))
	case errors.Is(err, store.ErrDamaged):
		return fmt.Errorf("%w. "+wayOut, err, stateDir)
	}
	return err
}
