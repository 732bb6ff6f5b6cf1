package upkeep

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/members"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
)

const (
	// groupsPeriod is the least time between two rounds of lookups.
	groupsPeriod = time.Minute
	// groupsRest is how many times as long as a round the pause after it is, to spare a slow directory.
	groupsRest = 10
	// maxFailedLookups in a row end a round.
	maxFailedLookups = 3
)

// Groups looks up the owners of unfinished jobs, so that their jobs follow a change in the directory.
type Groups struct {
	Loop  *loop.Loop
	Users *account.Directory
	Log   zerolog.Logger
}

// Run works until ctx ends: at once, after each new revision, and from time to time.
func (g *Groups) Run(ctx context.Context) {
	var due time.Time
	var revision int64
	Repeat(ctx, func() {
		settings := g.Loop.View().Settings
		began := time.Now()
		if began.Before(due) && settings.Revision == revision || !settings.Spec.UsesOwnersGroups() {
			return
		}
		if err := g.refresh(ctx); err != nil && ctx.Err() == nil {
			g.Log.Warn().Err(err).Msg("cannot look up the groups of a job's owner; the last known ones count")
		}
		revision = settings.Revision
		due = time.Now().Add(max(groupsPeriod, groupsRest*time.Since(began)))
	})
}

func (g *Groups) refresh(ctx context.Context) error {
	var owners []string
	err := g.Loop.Do(func(m *state.State) error {
		owners = m.Owners()
		return nil
	})
	if err != nil {
		return err
	}
	type result struct {
		users []account.User
		err   error
	}
	done := make(chan result, 1)
	go func() { // a shutdown does not wait for a lookup, which ends by its own timeout
		users, err := g.lookUp(ctx, owners)
		done <- result{users, err}
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case found := <-done:
		g.Loop.Post(func(m *state.State) {
			for _, u := range found.users {
				m.SeeGroups(u.Name, members.Server, u.GroupNames())
			}
		})
		return found.err
	}
}

// lookUp passes over the users whom this host does not know, and returns the last other error.
func (g *Groups) lookUp(ctx context.Context, names []string) (users []account.User, lastErr error) {
	failures := 0
	for _, name := range names {
		if ctx.Err() != nil || failures == maxFailedLookups {
			break
		}
		u, err := g.Users.ByName(name)
		switch {
		case err == nil:
			users = append(users, u)
			failures = 0
		case !errors.Is(err, account.ErrUnknown):
			lastErr = err
			failures++
		}
	}
	return users, lastErr
}
