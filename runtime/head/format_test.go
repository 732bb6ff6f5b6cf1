package head

import (
	"path/filepath"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// An older release would find no dependencies in the migrated records, and start the jobs.
func TestAStoreThatIsTakenUpGetsThePresentFormat(t *testing.T) {
	r := newRig(t, rigSpec())
	swapFormat := func(next int) int {
		r.stop()
		db, err := store.Open(filepath.Join(r.dir, "state", storeFile))
		must(t, err)
		defer db.Close()
		id, err := store.Get[identity](db, identityKey)
		must(t, err)
		was := id.Format
		id.Format = next
		must(t, db.Commit([]store.Group{{store.Put(identityKey, id)}}))
		return was
	}
	swapFormat(1)
	must(t, r.start(rigSpec()))
	if got := swapFormat(format + 1); got != format {
		t.Errorf("the store has format %d", got)
	}
	if r.start(rigSpec()) == nil {
		t.Error("a store of a newer format is served")
	}
}
