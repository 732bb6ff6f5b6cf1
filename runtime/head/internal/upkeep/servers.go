package upkeep

import (
	"context"

	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// CountServers tells the state how many servers could lead, until ctx ends. An embedded store has no others.
func (u *Upkeep) CountServers(ctx context.Context) {
	leader, shared := u.Store.(*store.Leader)
	if !shared {
		return
	}
	Repeat(ctx, func() {
		n, _ := leader.Candidates() // 0 if etcd does not answer, so that no head is rebooted
		u.Loop.Post(func(m *state.State) { m.ServersCounted(n) })
	})
}
