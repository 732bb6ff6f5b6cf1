package config

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// rebase carries what lies over the files in force to the next ones.
func (k *Keeper) rebase(c state.ConfigView, next spec.Version, now time.Time) (state.Overlay, []spec.Dropped) {
	r := spec.Rebasing{
		From:      spec.Version{Revision: c.Revision, Files: c.Source.Files, Spec: c.Source.Spec},
		Overrides: c.Overrides,
		Suspended: c.Suspended,
		Earlier:   k.versionsOf(c.Suspended),
	}
	rebased := r.Onto(next, now, k.CompileData)
	overlay := state.Overlay{InForce: rebased.InForce, Overrides: rebased.Kept, Suspended: rebased.Suspended}
	if now.Before(c.Retention.Until) {
		overlay.Retention = c.Retention
	}
	// Pruning cannot be undone when the rest of the file arrives.
	keep := c.InForce.Server.KeepHistory.Std()
	shorter := overlay.InForce.Server.KeepHistory.Std() < keep
	if shorter && keep > overlay.Retention.Keep && next.Files.BeginningOf(c.Source.Files) {
		overlay.Retention = state.Retention{Keep: keep, Until: now.Add(spec.ShortAbsence)}
	}
	return overlay, rebased.Dropped
}

// versionsOf reads the revisions that the overrides name, as far as the history still has them.
func (k *Keeper) versionsOf(suspended []spec.Suspended) map[int64]spec.Version {
	versions, tried := map[int64]spec.Version{}, map[int64]bool{}
	for _, o := range suspended {
		if tried[o.Revision] {
			continue
		}
		tried[o.Revision] = true
		source, err := records.Source(k.Store, o.Revision)
		if err != nil {
			k.Log.Warn().Err(err).Int64("revision", o.Revision).Msg("the overrides that were suspended after this revision are dropped")
			continue
		}
		versions[o.Revision] = spec.Version{Revision: o.Revision, Files: source.Files, Spec: source.Spec}
	}
	return versions
}

// pruned is every override that is in force or could still come back.
func pruned(overlay state.Overlay, now time.Time) []spec.Dropped {
	var dropped []spec.Dropped
	for _, o := range overlay.Overrides {
		dropped = append(dropped, spec.Dropped{Override: o, Reason: "pruned"})
	}
	for _, o := range overlay.Suspended {
		if now.Sub(o.Since) <= spec.ShortAbsence {
			dropped = append(dropped, spec.Dropped{Override: o.Override, Reason: "pruned"})
		}
	}
	return dropped
}
