package server

import (
	"context"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/state"
)

const (
	choresEvery = 3 * time.Second
	// prunedAtOnce keeps a prune from delaying the commits that users wait for.
	prunedAtOnce = 500
)

// keepHouse does the chores that read or sync files, away from the loop.
func (s *server) keepHouse(ctx context.Context) error {
	for tick := time.Tick(choresEvery); ; {
		s.closeBooks()
		s.pruneHistory()
		s.post(func(*state.State) { s.Alive() })
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}

func (s *server) closeBooks() {
	if lastKey, err := s.books.Sync(); err != nil {
		s.Log.Error().Err(err).Msg("cannot write the accounting file; the records are kept")
	} else if lastKey != "" {
		s.post(func(m *state.State) { m.Accounted(lastKey) })
	}
}

func (s *server) pruneHistory() {
	before := time.Now().Add(-s.view.Load().Settings.KeepHistory())
	for until := time.Now().Add(choresEvery); time.Now().Before(until); {
		stale, err := state.Stale(s.store, before, prunedAtOnce)
		if err == nil && len(stale) > 0 {
			err = s.do(func(m *state.State) error {
				m.Prune(stale)
				return nil
			})
		}
		if err != nil {
			s.Log.Error().Err(err).Msg("cannot prune finished jobs")
		}
		if err != nil || len(stale) < prunedAtOnce {
			return
		}
	}
}
