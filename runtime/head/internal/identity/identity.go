// Package identity is the record that tells one cluster's store from another: its id, format, epoch and certificate authority.
package identity

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
)

const (
	// Key is the identity's record.
	Key = "identity"
	// Format is the version of the records as a whole. A release that changes their meaning raises it, and migrates.
	Format = 2
)

// Identity is what sets a store apart from every other. It is made once.
type Identity struct {
	Format    int           `json:"format"`
	Store     string        `json:"store"`
	Authority pki.Authority `json:"authority"`
	// Epoch rises each time a server begins to lead.
	Epoch int64 `json:"epoch"`
	// Leader is the last server whose configuration folder was known to match the store. A restore clears it.
	Leader string `json:"leader,omitempty"`
}

// Read reads the store's identity, which is zero for an empty store. It refuses any store but the
// one that the folder has served: a lost one must not pass for a new cluster. where names the store in errors.
func Read(r store.Reader, dir statedir.Dir, where string) (Identity, error) {
	id, err := store.Get[Identity](r, Key)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return id, err
	}
	if id.Format > Format {
		return id, fmt.Errorf("%s has format %d, and this release reads up to %d: run the newer release that wrote it", where, id.Format, Format)
	}
	served, err := dir.Served()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return id, nil
	case err != nil:
		return id, err
	case id.Store == "":
		return id, dir.AdviseRestore(fmt.Errorf("%s is empty, but this server has had a cluster's state", where))
	case id.Store != served:
		return id, dir.AdviseRestore(fmt.Errorf("%s holds another cluster than this server has served", where))
	}
	return id, nil
}

// BeginEpoch is the first commit of a server that leads. It gives a new store its identity.
func BeginEpoch(db store.Store, dir statedir.Dir, where, host string) (Identity, error) {
	id, err := Read(db, dir, where)
	if err != nil {
		return id, err
	}
	if id.Store == "" {
		id = Identity{Store: rand.Text(), Leader: host}
		id.Authority, err = pki.NewAuthority(time.Now())
		if err != nil {
			return id, err
		}
	}
	id.Format = Format // loading migrates the records, which an older release would misread
	id.Epoch++
	if err := db.Commit([]store.Group{id.Record()}); err != nil {
		return id, err
	}
	return id, dir.MarkServed(id.Store)
}

// Record is what stores the identity.
func (id Identity) Record() store.Group { return store.Group{store.Put(Key, id)} }
