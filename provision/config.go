package provision

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
)

// closeConfig keeps other users from the server's copy of the files, whose hooks may hold secrets.
func (f files) closeConfig() error {
	if err := cmp.Or(f.makeDir(configDir), f.Chmod(configDir, 0o700)); err != nil {
		return err
	}
	entries, err := f.ReadDir(configDir)
	for _, entry := range entries {
		if entry.Mode().IsRegular() && path.Ext(entry.Name()) == ".cue" {
			err = errors.Join(err, f.Chmod(path.Join(configDir, entry.Name()), 0o600))
		}
	}
	return err
}

// seedConfig writes the files from which a server without a store makes its first revision.
func (f files) seedConfig(content map[string][]byte) error {
	// The folder is closed first, because SFTP makes a file with root's umask.
	if err := f.closeConfig(); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(content)) {
		file := path.Join(configDir, name)
		if err := f.writeDraft(file, content[name], 0o600); err != nil {
			return err
		}
		if err := f.publish(file); err != nil {
			return err
		}
	}
	present, err := f.Glob(configDir + "/*.cue")
	for _, file := range present {
		if _, wanted := content[path.Base(file)]; !wanted && path.Base(file) != "schema.cue" {
			err = errors.Join(err, f.PosixRename(file, file+".before-torsion"))
		}
	}
	return err
}
