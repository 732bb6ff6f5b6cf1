package httpapi

import (
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
)

// Absences is the routes of rolling reboots and power saving.
type Absences struct {
	Loop *loop.Loop
}

func (h *Absences) addTo(mux *router) {
	route(mux, reads("GET /v1/reboot", "Show the latest rolling reboot"), func(r request, _ *api.None) (api.Reboot, error) {
		return query.Reboot(r.view, r.caller, r.view.Reboot, r.view.RebootHosts()), nil
	})
	route(mux, socketOnly("POST /v1/reboot"), h.startReboot)
	route(mux, socketOnly("POST /v1/reboot/cancel"), func(r request, _ *api.None) (api.None, error) {
		return api.None{}, h.Loop.Change(r.caller, func(m *state.State) error { return m.CancelReboot(r.caller) })
	})
	route(mux, socketOnly("POST /v1/reboot/resume"), func(r request, _ *api.None) (api.None, error) {
		return api.None{}, h.Loop.Change(r.caller, func(m *state.State) error { return m.ResumeReboot(r.caller) })
	})
	route(mux, changes("POST /v1/wake", "Switch sleeping nodes on. For operators"), func(r request, w *api.Wake) (api.None, error) {
		return api.None{}, h.Loop.Change(r.caller, func(m *state.State) error { return m.Wake(r.caller, w) })
	})
	route(mux, socketOnly("POST /v1/setups"), func(r request, setups *map[string]api.Setup) (api.None, error) {
		return api.None{}, h.Loop.Do(func(m *state.State) error { return m.RecordSetups(r.caller, *setups) })
	})
}

func (h *Absences) startReboot(r request, ask *api.NewReboot) (api.Reboot, error) {
	if ask.DryRun {
		run, hosts, err := r.view.PlanReboot(r.caller, ask)
		return query.Reboot(r.view, r.caller, run, hosts), err
	}
	err := h.Loop.Change(r.caller, func(m *state.State) error { return m.StartReboot(r.caller, ask) })
	v := h.Loop.View()
	return query.Reboot(v, r.caller, v.Reboot, v.RebootHosts()), err
}
