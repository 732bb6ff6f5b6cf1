package config

import (
	"errors"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/audit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Edit makes the edits of one qmgr command, which the caller is known to have the right to.
func (k *Keeper) Edit(caller access.Caller, edits []spec.Edit) (api.Edited, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	now := k.Loop.View().Config
	if !now.InForce.Server.QmgrEdits {
		return api.Edited{}, refusal.Errorf(refusal.Unauthorized, "server.qmgrEdits is false: this cluster is changed only through its files")
	}
	var result api.Edited
	edited, err := now.InForce.Apply(edits, func(files spec.Files) (*spec.Spec, []spec.Finding) {
		edited, findings := k.CompileData(files)
		result.Warnings = warningsAbout(edits, findings)
		return edited, findings
	})
	overlay := now.Overlay
	var changes []spec.Change
	if err == nil {
		changes = spec.Diff(now.InForce, edited)
		overlay.InForce = edited
		overlay.Overrides = spec.Overrides(now.Source.Spec, edited, now.Overrides, caller.String(), time.Now())
		overlay.Suspended = spec.Unaffected(now.Suspended, edits)
	}
	// The error waits until here, because the repeat of a create that was made must succeed.
	refused := k.Loop.Change(caller, func(m *state.State) error {
		for _, e := range edits {
			if e.Op == spec.Unset && len(e.Path) == 2 && e.Path[0] == "queues" && m.QueueBusy(e.Path[1]) {
				return &refusal.Error{Kind: refusal.QueueBusy}
			}
		}
		if err != nil || changes == nil && len(overlay.Suspended) == len(now.Suspended) {
			return editRefusal(err)
		}
		m.Audited(caller, audit.OfOverride(changes), func() { m.Override(overlay) })
		for _, c := range changes {
			k.Log.Info().Stringer("caller", caller).Stringer("change", c).Msg("qmgr edit")
		}
		return nil
	})
	return result, refused
}

// warningsAbout leaves out those about routes, which qmgr can only set up in several steps.
func warningsAbout(edits []spec.Edit, findings []spec.Finding) []string {
	edited := map[string]bool{}
	for _, e := range edits {
		if field := e.Path[len(e.Path)-1]; field != "routing" && field != "fromRouteOnly" {
			edited[e.Path.String()] = true
		}
	}
	var warnings []string
	for _, f := range findings {
		setting, _, _ := strings.Cut(f.Setting, "[") // an item of a list counts as the list
		if f.Severity == spec.Warning && edited[setting] {
			warnings = append(warnings, f.Message)
		}
	}
	return warnings
}

func editRefusal(err error) error {
	missing, ok := errors.AsType[*spec.EditError](err)
	switch {
	case err == nil:
		return nil
	case !ok:
		return refusal.Errorf(refusal.BadValue, "%.2000v", err)
	case missing.Exists && missing.Path[0] == "queues":
		return &refusal.Error{Kind: refusal.QueueExists}
	case missing.Exists:
		return &refusal.Error{Kind: refusal.NodeExists}
	case missing.Path[0] == "queues":
		return refusal.Errorf(refusal.UnknownQueue, "there is no queue %.80s", missing.Path[1])
	}
	return refusal.Errorf(refusal.UnknownNode, "there is no node %.80s", missing.Path[1])
}
