package transfer

import (
	"encoding/json"
	"errors"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// recordsPrefix begins the name of a folder of records, of which each user has their own.
const recordsPrefix = ".torsion-staged-"

// File is a file or folder as it was staged in or out.
type File struct {
	Path []byte `json:"path"`
	Size int64  `json:"size,omitempty"`
	// Digest is the SHA-256 of the content, which shows an edit whatever the file's times say. A folder has none.
	Digest []byte `json:"digest,omitempty"`
	// Existed says that stage-in found the path taken.
	Existed bool `json:"existed,omitempty"`
}

func (e entry) file(path string, sum hash.Hash) File {
	if e.Mode.IsDir() {
		return File{Path: []byte(path)}
	}
	return File{Path: []byte(path), Size: e.Size, Digest: sum.Sum(nil)}
}

// record says which jobs use a staged path, and what the last of them is to remove at or below it.
// It lies beside the path and not with the mom, because the jobs may be on several nodes that share the folder.
type record struct {
	Jobs []string `json:"jobs"`
	// Files have paths relative to the folder that the staged path is in, which hosts may mount in different places.
	Files []File `json:"files,omitempty"`
}

// recordsIn needs the user's rights.
func recordsIn(dir string) string {
	return filepath.Join(dir, recordsPrefix+strconv.Itoa(os.Geteuid()))
}

func recordOf(path string) string {
	return filepath.Join(recordsIn(filepath.Dir(path)), filepath.Base(path))
}

// changeRecord has a path's record changed under its lock. One that is left with no jobs is removed.
// Records are not synced: the loss of one only leaves files behind.
func changeRecord(path string, create bool, change func(*record)) error {
	f, err := lockRecord(recordOf(path), create)
	if err != nil {
		return err
	}
	defer f.Close()
	defer unlock(f)
	text, err := io.ReadAll(f)
	if err != nil {
		return err
	}
	var r record
	if json.Unmarshal(text, &r) != nil { // it is new, or torn by a crash
		r = record{}
	}
	change(&r)
	if len(r.Jobs) == 0 {
		return os.Remove(f.Name())
	}
	if text, err = json.Marshal(r); err != nil {
		return err
	}
	if _, err := f.WriteAt(text, 0); err != nil {
		return err
	}
	return f.Truncate(int64(len(text)))
}

// lockRecord begins again if the last job to leave removes the record or its folder meanwhile.
func lockRecord(name string, create bool) (f *os.File, err error) {
	const tries = 100
	for range tries {
		f, err = openRecord(name, create)
		if create && errors.Is(err, fs.ErrNotExist) {
			if err := os.Mkdir(filepath.Dir(name), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
				return nil, err
			}
			continue
		}
		if err != nil {
			return nil, err
		}
		lock(f, nil)
		opened, openedErr := f.Stat()
		named, namedErr := os.Lstat(name)
		if openedErr == nil && namedErr == nil && os.SameFile(opened, named) {
			return f, nil
		}
		f.Close()
	}
	return nil, errors.New(name + " keeps changing")
}

// openRecord refuses a folder that another user has put there, since a record names files to remove.
func openRecord(name string, create bool) (*os.File, error) {
	info, err := os.Lstat(filepath.Dir(name))
	if err != nil {
		return nil, err
	}
	if !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return nil, fs.ErrPermission
	}
	if create {
		return open(name, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	}
	return open(name, os.O_RDWR|syscall.O_NOFOLLOW, 0)
}

// addFiles leaves files to the last of the jobs that use a path. It reports whether there are any such jobs.
func addFiles(path string, files []File) (added bool) {
	err := changeRecord(path, false, func(r *record) {
		type identity struct {
			path, digest string
			existed      bool
		}
		known := map[identity]bool{}
		for _, f := range r.Files {
			known[identity{string(f.Path), string(f.Digest), f.Existed}] = true
		}
		for _, f := range files {
			name, err := filepath.Rel(filepath.Dir(path), string(f.Path))
			if err == nil && !known[identity{name, string(f.Digest), f.Existed}] {
				f.Path = []byte(name)
				r.Files = append(r.Files, f)
			}
		}
		added = len(r.Jobs) > 0
	})
	return added && err == nil
}
