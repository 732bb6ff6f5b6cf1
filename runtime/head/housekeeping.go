package head

import (
	"context"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

const (
	choresEvery = 3 * time.Second
	// prunedAtOnce keeps a prune from delaying the commits that users wait for.
	prunedAtOnce = 500
)

// keepHouse does the chores that read or sync files, away from the loop.
func (s *server) keepHouse(ctx context.Context) error {
	every(ctx, func() {
		s.post(func(*state.State) { s.Alive() })
		s.throttle.forgetIdle()
		if err := s.closeBooks(); err != nil && ctx.Err() == nil {
			s.Log.Error().Err(err).Msg("cannot write the accounting file; the records are kept")
		}
		if err := s.pruneHistory(); err != nil && ctx.Err() == nil {
			s.Log.Error().Err(err).Msg("cannot prune finished jobs")
		}
	})
	return nil
}

// every does a chore now and every few seconds, until ctx ends.
func every(ctx context.Context, chore func()) {
	for tick := time.Tick(choresEvery); ; {
		chore()
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

func (s *server) write(groups ...store.Group) error {
	return s.do(func(m *state.State) error {
		m.Write(groups)
		return nil
	})
}

func (s *server) closeBooks() error {
	lastKey, err := s.books.Sync()
	if err != nil || lastKey == "" {
		return err
	}
	var standbys []string
	// Records wait for a standby that is away, but not at the price of a full store.
	if s.Etcd.used() && !s.store.Crowded() {
		standbys = slices.DeleteFunc(slices.Clone(s.view.Load().Settings.Spec.Server.Hosts), func(host string) bool { return host == s.Host })
	}
	group, err := records.CloseBooks(s.store, s.Host, lastKey, standbys)
	if err != nil {
		return err
	}
	return s.write(group)
}

func (s *server) pruneHistory() error {
	settings := s.view.Load().Settings
	before := time.Now().Add(-settings.KeepHistoryAt(time.Now()))
	if s.store.Crowded() {
		before = time.Now().Add(-settings.LongestListed())
	}
	for until := time.Now().Add(choresEvery); time.Now().Before(until); {
		stale, err := records.Stale(s.store, before, prunedAtOnce)
		pruned := false
		if err == nil && len(stale) > 0 {
			err = s.do(func(m *state.State) error {
				pruned = m.Prune(stale)
				return nil
			})
		}
		if err != nil || !pruned || len(stale) < prunedAtOnce {
			return err
		}
	}
	return nil
}
