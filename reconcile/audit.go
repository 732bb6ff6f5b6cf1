package reconcile

import (
	"context"
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// recordUpgrade enters in the audit trail who gave a daemon of these hosts new programs, or tried to.
func (r *run) recordUpgrade(ctx context.Context, daemon string, hosts []*host) {
	if len(hosts) == 0 {
		return
	}
	u := api.Upgrade{Author: r.Author, Daemon: daemon}
	for _, h := range hosts {
		u.Hosts = append(u.Hosts, h.Name)
	}
	if err := r.client.RecordUpgrade(ctx, u); err != nil && ctx.Err() == nil {
		r.fail(&Failure{hosts[0].Name, fmt.Errorf("the audit trail has no entry of its upgrade: %w", err)})
	}
}
