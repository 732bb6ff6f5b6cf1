package upkeep

import (
	"context"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/head/internal/accounting"
	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// hungStore commits nothing until freed is closed.
type hungStore struct {
	store.Store
	freed chan struct{}
}

func (s hungStore) Commit(groups []store.Group) error {
	<-s.freed
	return s.Store.Commit(groups)
}

func TestAServerWhoseCommitHangsIsNotAlive(t *testing.T) {
	db, err := store.Open(filepath.Join(t.TempDir(), "store"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	files, err := accounting.Open(t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		disk := hungStore{db, make(chan struct{})}
		l, err := loop.Load(disk, state.Site{Host: "head"}, zerolog.Nop())
		if err != nil {
			t.Fatal(err)
		}
		// An input waits as the batch is decided, so the loop goes on beside its commit.
		decided := func(batch state.Batch) func(bool) {
			if len(batch.Groups) > 0 {
				l.Post(func(*state.State) {})
			}
			return func(bool) {}
		}
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go func() { _ = l.Run(ctx, loop.Effects{Decided: decided}) }()
		if err := l.Write(); err != nil {
			t.Fatal(err)
		}
		go func() { _ = l.Write(store.Group{store.Put("key", "value")}) }()
		synctest.Wait()

		var signs atomic.Int64
		u := &Upkeep{Loop: l, Store: disk, Accounting: files, Alive: func() { signs.Add(1) }}
		go u.Run(ctx)
		time.Sleep(3 * period)
		if signs.Load() > 0 {
			t.Error("the watchdog is told that all is well")
		}
		close(disk.freed)
		synctest.Wait()
		if signs.Load() == 0 {
			t.Error("the watchdog is not told once the commit is through")
		}
	})
}
