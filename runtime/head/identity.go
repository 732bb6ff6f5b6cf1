package head

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/durable"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
)

// What is in the state folder.
const (
	storeFile     = "torsion.db"
	markerFile    = "store.id" // the store that this folder has served
	accountingDir = "accounting"
)

const (
	identityKey = "identity"
	// format is the version of the records as a whole. A release that changes their meaning raises it, and migrates.
	format = 2
	wayOut = "Nothing was changed. Bring the state back with torsion restore --force BACKUP, or give it up by moving %s away"
)

// identity is what sets a store apart from every other. It is made once.
type identity struct {
	Format    int           `json:"format"`
	Store     string        `json:"store"`
	Authority pki.Authority `json:"authority"`
	// Epoch rises each time a server takes the store up, and Leader is the last to have.
	Epoch  int64  `json:"epoch"`
	Leader string `json:"leader,omitempty"`
}

// readIdentity reads the store's identity, which is zero for an empty store. It refuses
// any store but the one that the folder has served: a lost one must not pass for a new cluster.
func readIdentity(r store.Reader, dir, where string) (identity, error) {
	id, err := store.Get[identity](r, identityKey)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return id, err
	}
	if id.Format > format {
		return id, fmt.Errorf("%s has format %d, and this release reads up to %d: run the newer release that wrote it", where, id.Format, format)
	}
	served, err := os.ReadFile(filepath.Join(dir, markerFile))
	switch {
	case errors.Is(err, os.ErrNotExist):
		return id, nil
	case err == nil && id.Store == "":
		err = fmt.Errorf("%s is empty, but this server has had a cluster's state. "+wayOut, where, dir)
	case err == nil && id.Store != string(served):
		err = fmt.Errorf("%s holds another cluster than this server has served. "+wayOut, where, dir)
	}
	return id, err
}

func (id identity) mark(dir string) error {
	if served, _ := os.ReadFile(filepath.Join(dir, markerFile)); string(served) == id.Store {
		return nil // a server on a full disk must still start
	}
	return durable.WriteFile(filepath.Join(dir, markerFile), []byte(id.Store), 0o600)
}

// beginEpoch takes the store up, making its identity if it is new.
func (s *server) beginEpoch() (err error) {
	if s.identity, err = readIdentity(s.store, s.StateDir, s.storeName()); err != nil {
		return err
	}
	id := &s.identity
	if id.Store == "" {
		id.Format, id.Store, id.Leader = format, rand.Text(), s.Host
		if id.Authority, err = pki.NewAuthority(time.Now()); err != nil {
			return err
		}
	}
	s.TookOver = id.Leader != s.Host && !s.Local
	id.Format = format // loading migrates the records, which an older release would misread
	id.Epoch++
	if !s.TookOver { // else only once the folder is this revision's, or a crash would make an edit of it
		id.Leader = s.Host
	}
	if err := s.store.Commit([]store.Group{{store.Put(identityKey, id)}}); err != nil {
		return err
	}
	return id.mark(s.StateDir)
}

// settleIn records that the configuration folder is now this leader's to watch.
func (s *server) settleIn() error {
	id := s.identity
	id.Leader = s.Host
	return s.write(store.Group{store.Put(identityKey, id)})
}
