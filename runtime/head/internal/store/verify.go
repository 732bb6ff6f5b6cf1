package store

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"golang.org/x/sync/errgroup"
)

// verify reads every record without writing. bbolt meets damage with a panic or a
// fault, and when it opens a file for writing, with one that cannot be caught.
func verify(path string) error {
	if info, err := os.Stat(path); errors.Is(err, os.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{Timeout: lockTimeout, ReadOnly: true, MmapFlags: readAhead})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("%s %w", path, ErrInUse)
	case errors.Is(err, os.ErrPermission):
		return err
	case err != nil:
		return fmt.Errorf("%s %w: %w", path, ErrDamaged, err)
	}
	defer db.Close()
	if err := checkHeaders(path); err != nil {
		return fmt.Errorf("%s %w: %w", path, ErrDamaged, err)
	}
	var checks errgroup.Group
	for turn := range checkers {
		checks.Go(func() error { return check(db, turn) })
	}
	if err := checks.Wait(); err != nil {
		return fmt.Errorf("%s %w: %w", path, ErrDamaged, err)
	}
	return nil
}

// checkers take turns of a stretch of records each.
const checkers, stretch = 2, 256

func check(db *bbolt.DB, turn int) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%.200v", fault)
		}
	}()
	return db.View(func(tx *bbolt.Tx) error {
		if info, err := os.Stat(db.Path()); err != nil || info.Size() < tx.Size() {
			return errors.Join(errors.New("it is cut short"), err)
		}
		records := tx.Bucket([]byte(bucket))
		if records == nil {
			return nil
		}
		n := 0
		return records.ForEach(func(key, _ []byte) error {
			if n++; n/stretch%checkers != turn {
				return nil
			}
			// By lookup as well as in sequence, which checks the pages that lead to the records.
			_, err := unseal(key, records.Get(key))
			return err
		})
	})
}
