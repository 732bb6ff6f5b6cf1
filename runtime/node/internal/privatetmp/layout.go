// Package privatetmp gives a job its own /tmp and /dev/shm: folders on the host,
// which a mount namespace shows to the job's processes in those places.
package privatetmp

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/node/internal/asuser"
)

const (
	tmp = "/tmp"
	shm = "/dev/shm"
)

// Layout is what a job's namespace is made from. The zero value is for a job that has none.
type Layout struct {
	Folders []Folder `json:"folders,omitempty"`
	// Shared is the paths that stay the host's, should they be inside a place that is replaced.
	Shared []string `json:"shared,omitempty"`
}

// Folder replaces one place.
type Folder struct {
	Place string `json:"place"`
	// Holder is a folder on the host that only the job's owner can enter. The replacement is inside it.
	Holder string `json:"holder"`
	// Staged says that the mom makes and removes it, because files are staged in or out there.
	Staged bool `json:"staged,omitempty"`
}

// NewLayout keeps the job's /tmp below parent, and its /dev/shm below the host's, both under that name.
func NewLayout(parent, name string, shared []string) Layout {
	l := Layout{Folders: []Folder{
		{Place: tmp, Holder: filepath.Join(parent, name+".tmp")},
		{Place: shm, Holder: filepath.Join(shm, name+".shm")},
	}}
	for _, path := range shared {
		path = filepath.Clean(path)
		if filepath.IsAbs(path) && path != tmp && path != shm {
			l.Shared = append(l.Shared, path)
		}
	}
	return l
}

// Hides reports whether a path is inside a place that is replaced.
func Hides(path string) bool {
	path = filepath.Clean(path)
	return inside(path, tmp) || inside(path, shm)
}

func inside(path, dir string) bool { return strings.HasPrefix(path, dir+"/") }

func atOrInside(path, dir string) bool { return path == dir || inside(path, dir) }

// Locate gives the host's path for one of the job's, and the folder that it is in, if any.
func (l Layout) Locate(path string) (string, *Folder) {
	clean := filepath.Clean(path)
	if slices.ContainsFunc(l.Shared, func(shared string) bool { return Hides(shared) && atOrInside(clean, shared) }) {
		return path, nil
	}
	for i, f := range l.Folders {
		if !atOrInside(clean, f.Place) {
			continue
		}
		onHost := f.content() + strings.TrimPrefix(clean, f.Place)
		if strings.HasSuffix(path, "/") {
			onHost += "/"
		}
		return onHost, &l.Folders[i]
	}
	return path, nil
}

func (f Folder) content() string { return filepath.Join(f.Holder, filepath.Base(f.Place)) }

// Make makes the folder, unless a mom or supervisor that has died did.
func (f Folder) Make(owner asuser.Identity) error {
	err := os.Mkdir(f.Holder, 0o700)
	if errors.Is(err, fs.ErrExist) && ownedBy(f.Holder, owner.UID) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := os.Mkdir(f.content(), 0o700); err != nil {
		return err
	}
	if err := os.Chmod(f.content(), fs.ModeSticky|0o777); err != nil {
		return err
	}
	return os.Lchown(f.Holder, int(owner.UID), int(owner.GID)) // last, since the owner can then change what is in it
}

// Remove removes the folders that are staged in, or else the others. What is shared
// is mounted only in the job's namespace, so the removal does not reach it.
func (l Layout) Remove(staged bool) (err error) {
	for _, f := range l.Folders {
		if f.Staged == staged {
			err = errors.Join(err, os.RemoveAll(f.Holder))
		}
	}
	return err
}
