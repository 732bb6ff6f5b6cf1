package autobackup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/backup"
	"github.com/torsion-hpc/torsion/runtime/internal/durable"
)

// The names in the folder. Files of other names are the site's, and are left alone.
const (
	nameLayout = "torsion-20060102T150405Z.tgz"
	draftName  = ".draft"
	// copiedName holds the name of the last backup that was copied away.
	copiedName = ".copied"
)

// folder is the backups on this host.
type folder struct {
	dir  string
	now  time.Time
	kept []entry // oldest first
	// spare is the bytes of the disk that the store can do without. It is negative if the store is short of them.
	spare func() (int64, error)
}

type entry struct {
	taken time.Time
	size  int64
}

// openFolder returns an empty folder with an error.
func (k *Keeper) openFolder(now time.Time) (*folder, error) {
	f := &folder{dir: k.Dir.Backups(), now: now, spare: k.spare}
	files, err := os.ReadDir(f.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return f, err
	}
	var future []entry
	for _, file := range files {
		taken, nameErr := time.Parse(nameLayout, file.Name())
		info, infoErr := file.Info()
		switch {
		case nameErr != nil || infoErr != nil:
		case taken.After(now): // the clock has been set back, so it is older than it seems
			future = append(future, entry{taken, info.Size()})
		default:
			f.kept = append(f.kept, entry{taken, info.Size()})
		}
	}
	f.kept = slices.Concat(future, f.kept)
	return f, nil
}

func nameOf(taken time.Time) string { return taken.UTC().Format(nameLayout) }

func (f *folder) path(taken time.Time) string { return filepath.Join(f.dir, nameOf(taken)) }

func (f *folder) newest() (entry, bool) {
	if len(f.kept) == 0 {
		return entry{}, false
	}
	last := f.kept[len(f.kept)-1]
	return last, !last.taken.After(f.now)
}

func (f *folder) size() (sum int64) {
	for _, e := range f.kept {
		sum += e.size
	}
	return sum
}

// add gives a backup its name only once it is whole and on disk.
func (f *folder) add(ctx context.Context, now time.Time, maxSize int64, write func(backup.File) error) error {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	path := filepath.Join(f.dir, draftName)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(path)
	d := &draft{file: file, folder: f, maxSize: maxSize, stopped: ctx.Err}
	if err := errors.Join(write(d), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(path, f.path(now)); err != nil {
		return err
	}
	f.kept = append(f.kept, entry{now, d.size})
	return durable.SyncDir(f.dir)
}

// prune removes the oldest that are beyond the bounds, or in the store's way. The newest always stays.
func (f *folder) prune(keep int, maxSize int64) error {
	for len(f.kept) > 1 && (len(f.kept) > keep || f.size() > maxSize) {
		if err := f.removeOldest(); err != nil {
			return err
		}
	}
	if len(f.kept) < 2 {
		return nil
	}
	_, err := f.makeRoom(0)
	return err
}

// makeRoom removes the oldest, short of the newest, until the store can spare that many bytes. It reports whether it can.
func (f *folder) makeRoom(bytes int64) (bool, error) {
	spare, err := f.spare()
	if err != nil {
		return false, err
	}
	for spare < bytes && len(f.kept) > 1 {
		spare += f.kept[0].size // some file systems are slow to count it as free
		if err := f.removeOldest(); err != nil {
			return false, err
		}
	}
	return spare >= bytes, nil
}

func (f *folder) removeOldest() error {
	if err := os.Remove(f.path(f.kept[0].taken)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f.kept = f.kept[1:]
	return nil
}

// lastCopied is when the backup was taken that was last copied away, or zero.
func (f *folder) lastCopied() time.Time {
	name, _ := os.ReadFile(filepath.Join(f.dir, copiedName)) // without it, the newest is copied again
	taken, _ := time.Parse(nameLayout, string(name))
	return taken
}

func (f *folder) markCopied(taken time.Time) error {
	return durable.WriteFile(filepath.Join(f.dir, copiedName), []byte(nameOf(taken)), 0o600)
}
