package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/durable"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// rewriteFolder makes the folder a copy of the revision in force. Until that has
// succeeded its files are never taken for an edit, which would undo the revision.
func (k *Keeper) rewriteFolder(files spec.Files) error {
	if err := WriteFolder(k.Folder, files); err != nil {
		return k.refuseFolder("", true, plainGrounds(fmt.Sprintf("%s is out of date, and edits there are ignored until it can be rewritten: %v", k.Folder, err)))
	}
	return k.Loop.Do(func(m *state.State) error {
		m.FolderIs(files.Digest(), false, nil, nil)
		return nil
	})
}

// makePrivate keeps other users from the files, whose hooks may hold secrets.
func makePrivate(dir string) error {
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil || info.Mode().Perm()&0o077 == 0 {
		return err
	}
	return os.Chmod(dir, info.Mode()&^0o077)
}

// WriteFolder makes the files, and no others, the configuration in a folder.
func WriteFolder(dir string, files spec.Files) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := makePrivate(dir); err != nil {
		return err
	}
	for name, data := range files {
		if err := durable.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if _, wanted := files[entry.Name()]; !wanted && spec.IsFileName(entry.Name()) && !entry.IsDir() {
			if err := os.Remove(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return durable.SyncDir(dir)
}
