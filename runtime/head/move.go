package head

import (
	"context"
	"sync"

	"github.com/torsion-hpc/torsion/runtime/head/internal/backup"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/head/internal/upkeep"
)

// Member is the member of etcd that torsion apply runs beside each of several servers.
type Member struct {
	// Socket is where this host's would be. With none, the state never moves.
	Socket string
	// Shared puts the state there. Otherwise, a state that is there comes back to the embedded store.
	Shared bool
	// Moving is called every few seconds while the state may be moving.
	Moving func()
}

// placeState moves the state to where the options put it, and returns the way to etcd if it is there.
func placeState(ctx context.Context, o Options) (Etcd, error) {
	if o.Etcd.Used() || o.Member.Socket == "" {
		return o.Etcd, nil
	}
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	tasks.Go(func() { upkeep.Repeat(ctx, o.Member.Moving) })
	dir := statedir.Dir(o.StateDir)
	if o.Member.Shared {
		return store.MemberAt(o.Member.Socket), backup.MoveToMember(ctx, dir, o.Member.Socket)
	}
	return Etcd{}, backup.MoveFromMember(ctx, dir, o.Member.Socket)
}
