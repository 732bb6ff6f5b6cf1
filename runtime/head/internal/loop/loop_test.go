package loop

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
)

// rig is a running loop on a store whose commits can be made to fail.
type rig struct {
	*Loop
	store.Store
	fault  error
	events []string
	ended  chan error
}

func (r *rig) Commit(groups []store.Group) error {
	if r.fault != nil {
		return r.fault
	}
	r.events = append(r.events, "commit")
	return r.Store.Commit(groups)
}

func (r *rig) write() error { return r.Write(store.Group{store.Put("key", "value")}) }

func withLoop(t *testing.T, test func(*testing.T, *rig)) {
	db, err := store.Open(filepath.Join(t.TempDir(), "store"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Store: db, ended: make(chan error, 1)}
		r.Loop, err = Load(r, state.Site{Host: "head"}, zerolog.Nop())
		if err != nil {
			t.Fatal(err)
		}
		effects := Effects{
			Committed: func(b state.Batch) {
				if len(b.Groups) > 0 {
					r.events = append(r.events, "effects")
				}
			},
			Discarded: func() { r.events = append(r.events, "discarded") },
		}
		ctx, stop := context.WithCancel(t.Context())
		go func() { r.ended <- r.Run(ctx, effects) }()
		synctest.Wait()
		r.events = nil
		test(t, r)
		stop()
		<-r.Stopped()
	})
}

func TestEffectsFollowOnlyACommitThatSucceeded(t *testing.T) {
	withLoop(t, func(t *testing.T, r *rig) {
		view := r.View()
		r.fault = errors.New("the disk is full")
		if err := r.write(); !refusal.Is(err, refusal.Busy) {
			t.Errorf("the first failure gives %v, and does not say to try again", err)
		}
		if r.View() != view {
			t.Error("a view was published without its commit")
		}
		if err := r.write(); err == nil || refusal.Is(err, refusal.Busy) {
			t.Errorf("a failure that lasts gives %v", err)
		}
		r.Post(func(*state.State) { r.fault = nil })
		if err := r.write(); err != nil {
			t.Fatal(err)
		}
		if want := []string{"discarded", "discarded", "commit", "effects"}; !slices.Equal(r.events, want) {
			t.Errorf("the loop did %v, want %v", r.events, want)
		}
	})
}

func TestAPanicCostsOnlyItsBatch(t *testing.T) {
	withLoop(t, func(t *testing.T, r *rig) {
		err := r.Do(func(m *state.State) error {
			m.Write([]store.Group{{store.Put("half", "done")}})
			panic("a fault")
		})
		if err == nil {
			t.Error("the input is reported as done")
		}
		if err := r.write(); err != nil {
			t.Fatal(err)
		}
		if _, err := r.Get("half"); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("reading the lost batch's record gives %v", err)
		}
	})
}

func TestADeposedLoopStops(t *testing.T) {
	withLoop(t, func(t *testing.T, r *rig) {
		r.fault = store.ErrDeposed
		for range 2 {
			if err := r.write(); !refusal.Is(err, refusal.Busy) {
				t.Errorf("a caller hears %v, and is not told to try again", err)
			}
		}
		if err := <-r.ended; !errors.Is(err, store.ErrDeposed) {
			t.Errorf("the loop ends with %v", err)
		}
	})
}
