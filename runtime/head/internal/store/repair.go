package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/durable"
)

// Repaired says what Repair did. It is zero for a file that needed no repair.
type Repaired struct {
	// Original is where the damaged file is kept.
	Original string
	// LastCommitLost is whether the file had to go back to the commit before the last.
	LastCommitLost bool
}

// Repair mends a file that Open refuses with ErrNewestHeader. It works on a copy, which takes the file's
// place once every record in it has been checked. If the last commit cannot be rebuilt, the copy goes back
// to the one before, and afterLoss first changes it so that it is safe to serve from.
func Repair(path string, afterLoss func(Store) error) (Repaired, error) {
	file, err := os.Open(path)
	if err != nil {
		return Repaired{}, err
	}
	defer file.Close()
	if err := verify(path); !errors.Is(err, ErrNewestHeader) {
		return Repaired{}, err
	}
	if err := lockForRepair(file); err != nil {
		return Repaired{}, err
	}
	damage, err := findHeaderDamage(file)
	if err != nil || damage == nil {
		return Repaired{}, err
	}
	draft := path + ".repairing"
	defer os.Remove(draft)
	if err := copyWithOwner(file, draft); err != nil {
		return Repaired{}, err
	}
	lost, err := damage.mend(draft)
	if err != nil {
		return Repaired{}, fmt.Errorf("%s cannot be repaired: its copy %w", path, err)
	}
	if lost {
		db, err := Open(draft)
		if err != nil {
			return Repaired{}, err
		}
		if err := errors.Join(afterLoss(db), db.Close()); err != nil {
			return Repaired{}, err
		}
	}
	original := path + time.Now().Format(".damaged-20060102-150405.000")
	if err := os.Link(path, original); err != nil {
		return Repaired{}, err
	}
	if err := os.Rename(draft, path); err != nil {
		return Repaired{}, err
	}
	return Repaired{Original: original, LastCommitLost: lost}, durable.SyncDir(filepath.Dir(path))
}

// lockForRepair takes bbolt's lock. A server that systemd keeps restarting holds it for a moment each time.
func lockForRepair(file *os.File) error {
	deadline := time.Now().Add(lockTimeout)
	for syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		if time.Now().After(deadline) {
			return fmt.Errorf("%s %w", file.Name(), ErrInUse)
		}
		time.Sleep(lockTimeout / 100)
	}
	locked, err := file.Stat()
	if err != nil {
		return err
	}
	present, err := os.Stat(file.Name())
	if err == nil && !os.SameFile(locked, present) {
		return fmt.Errorf("%s was replaced meanwhile", file.Name())
	}
	return err
}

// copyWithOwner lets root repair a user's local cluster.
func copyWithOwner(from *os.File, path string) error {
	info, err := from.Stat()
	if err != nil {
		return err
	}
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	owner := info.Sys().(*syscall.Stat_t).Uid
	return errors.Join(err, to.Chown(int(owner), -1), to.Close())
}

// mend gives a copy of the damaged file two valid headers.
func (d *headerDamage) mend(path string) (lastCommitLost bool, err error) {
	if root, found := d.newestRoot(); found {
		// Counting every page as in use is safe, since the free ones are worked out at each start.
		if err := writeHeader(path, d.good.with(d.good.Commit+1, root, d.pages)); err != nil {
			return false, err
		}
		if verify(path) == nil {
			return false, nil
		}
	}
	if err := writeHeader(path, d.good.with(d.good.Commit-1, d.good.Root, d.good.Pages)); err != nil {
		return true, err
	}
	return true, verify(path)
}

func writeHeader(path string, h header) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(h.encode(), int64(h.Page.ID)*int64(h.PageSize))
	return errors.Join(err, file.Sync(), file.Close())
}
