package upkeep

import (
	"context"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/audit"
)

// auditPeriod is how often old entries of the audit trail are removed. Listings leave them out meanwhile.
const auditPeriod = time.Hour

// PruneAudit removes old entries of the audit trail, until ctx ends.
func (u *Upkeep) PruneAudit(ctx context.Context) {
	tick := time.Tick(auditPeriod)
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-tick:
			if err := u.pruneAudit(now); err != nil && ctx.Err() == nil {
				u.Log.Error().Err(err).Msg("cannot prune the audit trail")
			}
		}
	}
}

func (u *Upkeep) pruneAudit(now time.Time) error {
	settings := u.Loop.View().Settings
	// A file that is half saved, or a slip, may have shortened the retention.
	if now.Sub(settings.Changed) < auditPeriod/2 {
		return nil
	}
	groups, err := audit.Expired(u.Store, now.Add(-settings.Spec.Server.AuditRetention()))
	if err != nil || len(groups) == 0 {
		return err
	}
	return u.Loop.Write(groups...)
}
