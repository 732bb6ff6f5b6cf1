// Package upkeep is the periodic work that reads or syncs files, and so stays out of the loop: syncing the accounting files, and filing and pruning finished jobs.
package upkeep

import (
	"context"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/head/internal/accounting"
	"github.com/torsion-hpc/torsion/runtime/head/internal/history"
	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

const period = 3 * time.Second

// Upkeep is the periodic work of the server that leads.
type Upkeep struct {
	Loop       *loop.Loop
	Store      store.Store
	Accounting *accounting.Files
	// Host is this machine's declared name.
	Host string
	// Standbys is whether the other server hosts copy the accounting records from the store.
	Standbys bool
	// Alive is called for as long as the loop answers.
	Alive func()
	Log   zerolog.Logger

	history history.Keeper
}

// Run works until ctx ends.
func (u *Upkeep) Run(ctx context.Context) {
	u.history = history.Keeper{Store: u.Store, Write: u.Loop.Write}
	Repeat(ctx, func() {
		// The loop takes inputs while a commit hangs, so wait for the answer. A refusal is one too.
		_ = u.Loop.Write()
		u.Alive()
		if err := u.syncAccounting(); err != nil && ctx.Err() == nil {
			u.Log.Error().Err(err).Msg("cannot write the accounting file; the records are kept")
		}
		if err := u.keepHistory(); err != nil && ctx.Err() == nil {
			u.Log.Error().Err(err).Msg("cannot file or prune finished jobs")
		}
	})
}

// Repeat does its work now and every few seconds, until ctx ends.
func Repeat(ctx context.Context, work func()) {
	for tick := time.Tick(period); ; {
		work()
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

// OpenAccounting opens a host's accounting files, with the stored records that they still lack.
func OpenAccounting(r store.Reader, dir statedir.Dir, host string) (*accounting.Files, error) {
	unwritten, err := records.UnwrittenAccounting(r, host)
	if err != nil {
		return nil, err
	}
	return accounting.Open(dir.Accounting(), unwritten)
}

// syncAccounting makes the files durable, and then removes from the store the records that every server has written.
func (u *Upkeep) syncAccounting() error {
	lastKey, err := u.Accounting.Sync()
	if err != nil || lastKey == "" {
		return err
	}
	var standbys []string
	// Records wait for a standby that is away, but not at the price of a full store.
	if u.Standbys && !u.Store.Crowded() {
		standbys = slices.DeleteFunc(slices.Clone(u.Loop.View().Settings.Spec.Server.Hosts), func(host string) bool { return host == u.Host })
	}
	group, err := records.DropAccounted(u.Store, u.Host, lastKey, standbys)
	if err != nil {
		return err
	}
	return u.Loop.Write(group)
}
