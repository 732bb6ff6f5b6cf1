package identity_test

import (
	"path/filepath"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/head/internal/identity"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// An older release would find no dependencies in the migrated records, and start the jobs.
func TestAStoreThatIsServedGetsThePresentFormat(t *testing.T) {
	r := headtest.New(t, headtest.Spec())
	swapFormat := func(next int) int {
		r.Stop()
		db, err := store.Open(filepath.Join(r.Dir, "state", statedir.StoreFile))
		headtest.Must(t, err)
		defer db.Close()
		id, err := store.Get[identity.Identity](db, identity.Key)
		headtest.Must(t, err)
		was := id.Format
		id.Format = next
		headtest.Must(t, db.Commit([]store.Group{{store.Put(identity.Key, id)}}))
		return was
	}
	swapFormat(1)
	headtest.Must(t, r.Start(headtest.Spec()))
	if got := swapFormat(identity.Format + 1); got != identity.Format {
		t.Errorf("the store has format %d", got)
	}
	if r.Start(headtest.Spec()) == nil {
		t.Error("a store of a newer format is served")
	}
}
