package head

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/attribute"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// maxEdits is enough to set a few attributes of ten thousand nodes at once.
const maxEdits = 50_000

// override makes the edits of one qmgr command.
func (s *server) override(r request, in *api.Edits) (api.Edited, error) {
	if err := mayEdit(r.caller, in.Edits); err != nil {
		return api.Edited{}, err
	}
	s.configs.Lock()
	defer s.configs.Unlock()
	now := s.view.Load().Config
	if !now.InForce.Server.QmgrEdits {
		return api.Edited{}, api.Errorf(api.Unauthorized, "server.qmgrEdits is false: this cluster is changed only through its files")
	}
	var result api.Edited
	edited, err := now.InForce.Apply(in.Edits, func(files spec.Files) (*spec.Spec, []spec.Finding) {
		edited, findings := s.CompileData(files)
		result.Warnings = warningsAbout(in.Edits, findings)
		return edited, findings
	})
	overlay := now.Overlay
	var changes []spec.Change
	if err == nil {
		changes = spec.Diff(now.InForce, edited)
		overlay.InForce = edited
		overlay.Overrides = spec.Overrides(now.Source.Spec, edited, now.Overrides, r.caller.String(), time.Now())
		overlay.Suspended = spec.Unaffected(now.Suspended, in.Edits)
	}
	// The error waits until here, because the repeat of a create that was made must succeed.
	_, refusal := s.change(r, func(m *state.State) error {
		for _, e := range in.Edits {
			if e.Op == spec.Unset && len(e.Path) == 2 && e.Path[0] == "queues" && m.QueueBusy(e.Path[1]) {
				return &api.Error{Code: api.QueueBusy}
			}
		}
		if err != nil || changes == nil && len(overlay.Suspended) == len(now.Suspended) {
			return editRefusal(err)
		}
		m.Override(overlay)
		for _, c := range changes {
			s.Log.Info().Stringer("caller", r.caller).Stringer("change", c).Msg("qmgr edit")
		}
		return nil
	})
	return result, refusal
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
		if setting := f.Message[:strings.IndexAny(f.Message+":", ":[")]; f.Severity == spec.Warning && edited[setting] {
			warnings = append(warnings, f.Message)
		}
	}
	return warnings
}

func mayEdit(c access.Caller, edits []spec.Edit) error {
	if len(edits) > maxEdits {
		return api.Errorf(api.InvalidRequest, "one command may make at most %d changes", maxEdits)
	}
	if err := c.Require(access.Operator, "change a setting"); err != nil {
		return err
	}
	for _, e := range edits {
		if !attribute.Editable(e) {
			return api.Errorf(api.ReadOnly, "%.200s can be changed only in the files", e.Path)
		}
		opens := len(e.Path) == 3 && e.Path[0] == "queues" && (e.Path[2] == "enabled" || e.Path[2] == "started")
		if !opens && !slices.Equal(e.Path, spec.Path{"server", "scheduling"}) {
			if err := c.Require(access.Manager, "change "+e.Path.String()); err != nil {
				return err
			}
		}
	}
	return nil
}

func editRefusal(err error) error {
	missing, ok := errors.AsType[*spec.EditError](err)
	switch {
	case err == nil:
		return nil
	case !ok:
		return api.Errorf(api.BadValue, "%.2000v", err)
	case missing.Exists && missing.Path[0] == "queues":
		return &api.Error{Code: api.QueueExists}
	case missing.Exists:
		return &api.Error{Code: api.NodeExists}
	case missing.Path[0] == "queues":
		return api.Errorf(api.UnknownQueue, "there is no queue %.80s", missing.Path[1])
	}
	return api.Errorf(api.UnknownNode, "there is no node %.80s", missing.Path[1])
}
