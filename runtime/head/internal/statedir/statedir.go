// Package statedir is the layout of a server's state folder, and its guard against taking a lost store for a new cluster.
package statedir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kballard/go-shellquote"

	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/durable"
)

// The names in the folder.
const (
	StoreFile     = "torsion.db"
	AccountingDir = "accounting"
	markerFile    = "store.id"
)

// Dir is the path of a server's state folder.
type Dir string

// Store is the path of the embedded store.
func (d Dir) Store() string { return filepath.Join(string(d), StoreFile) }

// Accounting is the folder of the accounting files.
func (d Dir) Accounting() string { return filepath.Join(string(d), AccountingDir) }

// Backups is the folder of the backups that the server takes by itself.
func (d Dir) Backups() string { return filepath.Join(string(d), "backups") }

func (d Dir) marker() string { return filepath.Join(string(d), markerFile) }

// Served is the id of the store that this folder has served. If there was none, the error is fs.ErrNotExist.
func (d Dir) Served() (string, error) {
	id, err := os.ReadFile(d.marker())
	return string(id), err
}

// MarkServed records the id of the store that this folder serves.
func (d Dir) MarkServed(id string) error {
	if served, _ := d.Served(); served == id {
		return nil // a server on a full disk must still start
	}
	return durable.WriteFile(d.marker(), []byte(id), 0o600)
}

// OpenStore opens the embedded store, and makes one only in a folder that has never served.
func (d Dir) OpenStore() (store.Store, error) {
	_, markerErr := os.Stat(d.marker())
	info, err := os.Stat(d.Store())
	if markerErr == nil && (err != nil || info.Size() == 0) {
		return nil, d.AdviseRestore(fmt.Errorf("%s is missing or empty, but this server has had a cluster's state", d.Store()))
	}
	db, err := store.Open(d.Store())
	if err != nil {
		return nil, d.Advise(err)
	}
	return db, nil
}

// Advise adds to the refusal of a damaged store what the administrator can do.
func (d Dir) Advise(err error) error {
	switch {
	case errors.Is(err, store.ErrNewestHeader):
		path := string(d)
		if absolute, err := filepath.Abs(path); err == nil {
			path = absolute
		}
		return fmt.Errorf("%w. Nothing was changed. To rebuild the header, run on this host: torsion repair --state %s", err, shellquote.Join(path))
	case errors.Is(err, store.ErrDamaged):
		return d.AdviseRestore(err)
	}
	return err
}

// AdviseRestore is Advise for a state that is lost.
func (d Dir) AdviseRestore(err error) error {
	return fmt.Errorf("%w. Nothing was changed. Bring the state back with torsion restore --force BACKUP, or give it up by moving %s away", err, d)
}
