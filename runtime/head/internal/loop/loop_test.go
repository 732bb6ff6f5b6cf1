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
	fault error
	// gate, if set, gives each commit its outcome.
	gate   chan error
	events []string
	ended  chan error
}

func (r *rig) Commit(groups []store.Group) error {
	fault := r.fault
	if r.gate != nil {
		fault = <-r.gate
	}
	if fault != nil {
		return fault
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
			Decided: func(b state.Batch) func(bool) {
				return func(committed bool) {
					if committed && len(b.Groups) > 0 {
						r.events = append(r.events, "effects")
					}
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

// overlap has the write of "first" wait at the gate, and that of "second" decided behind it.
func (r *rig) overlap(t *testing.T) (first, second chan error) {
	r.gate = make(chan error)
	first, second = make(chan error, 1), make(chan error, 1)
	decided := false
	writeSecond := input{done: second, apply: func(m *state.State) error {
		m.Write([]store.Group{{store.Put("second", 2)}})
		decided = true
		return nil
	}}
	go func() {
		first <- r.Do(func(m *state.State) error {
			m.Write([]store.Group{{store.Put("first", 1)}})
			r.enqueue(writeSecond)
			return nil
		})
	}()
	synctest.Wait()
	if !decided {
		t.Fatal("the second batch waits for the commit of the first")
	}
	return first, second
}

func TestNothingGetsOutOfABatchThatIsDecidedAhead(t *testing.T) {
	withLoop(t, func(t *testing.T, r *rig) {
		view := r.View()
		first, second := r.overlap(t)
		if len(first)+len(second)+len(r.events) > 0 || r.View() != view {
			t.Errorf("before any commit there is an answer, a view or one of %v", r.events)
		}
		var between []string
		go func() { _ = r.BetweenCommits(func() { between = slices.Clone(r.events) }) }()
		synctest.Wait()
		r.gate <- nil
		synctest.Wait()
		if len(first) != 1 || len(second) != 0 || !slices.Equal(r.events, []string{"commit", "effects"}) {
			t.Errorf("after the first commit there are %d and %d answers, and %v", len(first), len(second), r.events)
		}
		r.gate <- nil
		if err := errors.Join(<-first, <-second); err != nil {
			t.Error(err)
		}
		synctest.Wait()
		if want := []string{"commit", "effects", "commit", "effects"}; !slices.Equal(between, want) {
			t.Errorf("a reader between commits comes after %v", between)
		}
	})
}

func TestAFailedCommitTakesTheNextBatchWithIt(t *testing.T) {
	withLoop(t, func(t *testing.T, r *rig) {
		view := r.View()
		first, second := r.overlap(t)
		r.gate <- errors.New("the disk is full")
		close(r.gate)
		for _, err := range []error{<-first, <-second} {
			if !refusal.Is(err, refusal.Busy) {
				t.Errorf("a caller hears %v, and is not told to try again", err)
			}
		}
		if r.View() != view {
			t.Error("a view was published without its commit")
		}
		if err := r.write(); err != nil {
			t.Fatal(err)
		}
		if _, err := r.Get("second"); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("reading the second batch's record gives %v", err)
		}
		if want := []string{"discarded", "commit", "effects"}; !slices.Equal(r.events, want) {
			t.Errorf("the loop did %v, want %v", r.events, want)
		}
	})
}
