// Package durable writes small files so that a crash leaves the old content or the new, never half.
package durable

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// longestDraftedName leaves room within a name's 255 bytes for the 20 that renameio adds for its draft.
const longestDraftedName = 235

// WriteFile replaces the file, and returns once the change would survive a power cut.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	if err := replace(path, data, mode); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

func replace(path string, data []byte, mode fs.FileMode) error {
	dir := filepath.Dir(path)
	if len(filepath.Base(path)) > longestDraftedName {
		short := filepath.Join(dir, "."+rand.Text())
		defer os.Remove(short)
		if err := replace(short, data, mode); err != nil {
			return err
		}
		return os.Rename(short, path)
	}
	// Not renameio.WriteFile, which would keep the mode of the file that is there.
	draft, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	if _, err := draft.Write(data); err != nil {
		return errors.Join(err, draft.Cleanup())
	}
	return errors.Join(draft.CloseAtomicallyReplace(), draft.Cleanup())
}

// SyncDir makes the names in a folder survive a power cut.
func SyncDir(dir string) error {
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}
