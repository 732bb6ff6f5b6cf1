// Package credentials keeps what stands for a user on the web port: tokens, login links and browsers' sessions.
// A secret is random, and only its hash is stored. Its rights are worked out again at each use.
package credentials

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
)

const pruneEvery = 10 * time.Minute

// Keeper is the credentials of the server that leads. Its methods may be called from any goroutine.
type Keeper struct {
	Loop  *loop.Loop
	Store store.Reader
	// FindUser looks a name up in this host's user database.
	FindUser func(name string) (account.User, error)
	// Now is the clock; nil is the real one.
	Now func() time.Time
	Log zerolog.Logger

	// changing is held from a change's checks to its commit, so that a link is redeemed once and limits hold.
	changing sync.Mutex
	mu       sync.Mutex
	// byID is a copy of the store's records. It is nil until they are read.
	byID map[string]records.Credential
}

func (k *Keeper) now() time.Time {
	if k.Now == nil {
		return time.Now()
	}
	return k.Now()
}

// load needs mu.
func (k *Keeper) load() error {
	if k.byID != nil {
		return nil
	}
	byID := map[string]records.Credential{}
	err := store.Each(k.Store, records.CredentialPrefix, func(_ string, r records.Credential) error {
		byID[r.ID] = r
		return nil
	})
	if err == nil {
		k.byID = byID
	}
	return err
}

func (k *Keeper) get(id string) (r records.Credential, found bool, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	err = k.load()
	r, found = k.byID[id]
	return r, found, err
}

// matching returns records, the oldest first.
func (k *Keeper) matching(wanted func(records.Credential) bool) (list []records.Credential, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	err = k.load()
	for r := range maps.Values(k.byID) {
		if wanted(r) {
			list = append(list, r)
		}
	}
	slices.SortFunc(list, func(a, b records.Credential) int { return a.Created.Compare(b.Created) })
	return list, err
}

// change is one atomic change of the records.
type change struct {
	add    *records.Credential
	remove []records.Credential
}

func (c change) write(m *state.State) {
	var group store.Group
	for _, r := range c.remove {
		group = append(group, store.Delete(records.CredentialPrefix+r.ID))
	}
	if c.add != nil {
		group = append(group, store.Put(records.CredentialPrefix+c.add.ID, c.add))
	}
	m.Write([]store.Group{group})
}

// committed brings the copy up to date. A commit that failed may yet have been stored, so then the store is read again.
func (k *Keeper) committed(c change, failure error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if failure != nil || k.byID == nil {
		k.byID = nil
		return
	}
	for _, r := range c.remove {
		delete(k.byID, r.ID)
	}
	if c.add != nil {
		k.byID[c.add.ID] = *c.add
	}
}

func entryOf(r records.Credential, detail string) api.AuditEntry {
	action := api.AuditLogin
	if r.Kind == api.BearerToken {
		action = api.AuditToken
	}
	return api.AuditEntry{Action: action, Targets: []string{r.ID}, Owner: r.User, Detail: detail}
}

// List gives the caller's credentials that have not expired, the oldest first. With all it gives a manager everybody's.
func (k *Keeper) List(c access.Caller, all bool) ([]api.Token, error) {
	if all {
		if err := c.Require(access.Manager, "list other users' tokens"); err != nil {
			return nil, err
		}
	}
	now := k.now()
	found, err := k.matching(func(r records.Credential) bool { return (all || r.User == c.Name) && now.Before(r.Expires) })
	list := make([]api.Token, len(found))
	for i, r := range found {
		list[i] = r.Token
	}
	return list, err
}

// Revoke ends one of the caller's credentials, or for a manager anybody's. A session logs out by its own id.
func (k *Keeper) Revoke(c access.Caller, id string) error {
	k.changing.Lock()
	defer k.changing.Unlock()
	r, found, err := k.get(id)
	if err != nil {
		return err
	}
	var done change
	// The refusal is made inside, so that the repeat of a call whose answer was lost succeeds.
	err = k.Loop.Change(c, func(m *state.State) error {
		if !found || r.User != c.Name && c.Role < access.Manager {
			return refusal.Errorf(refusal.BadValue, "%s has no token or session %.20q: torsion token list has their ids", c.Name, id)
		}
		done.remove = []records.Credential{r}
		m.Audited(c, entryOf(r, string(r.Kind)+" revoked"), func() { done.write(m) })
		return nil
	})
	if done.remove != nil {
		k.committed(done, err)
	}
	return err
}

// Run prunes until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	tick := time.Tick(pruneEvery)
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if err := k.Prune(); err != nil && ctx.Err() == nil {
			k.Log.Error().Err(err).Msg("cannot remove expired tokens and sessions")
		}
	}
}

// Prune removes the records that have expired.
func (k *Keeper) Prune() error {
	now := k.now()
	expired, err := k.matching(func(r records.Credential) bool { return !now.Before(r.Expires) })
	if err != nil {
		return err
	}
	for some := range slices.Chunk(expired, store.MaxOps) {
		pruned := change{remove: some}
		err := k.Loop.Do(func(m *state.State) error {
			pruned.write(m)
			return nil
		})
		k.committed(pruned, err)
		if err != nil {
			return err
		}
	}
	return nil
}
