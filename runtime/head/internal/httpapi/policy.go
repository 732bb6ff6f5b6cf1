package httpapi

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
)

// Policy is the routes about scheduling: the plan, priorities, usage and reservations.
type Policy struct{ Loop *loop.Loop }

func (h *Policy) addTo(mux *router) {
	route(mux, reads("GET /v1/schedule", "Show the running and waiting jobs in order",
		flag("factors", "With the parts of each priority."),
		param("user", "Only this user's jobs."),
		flag("active", "With false, the active jobs are not listed."),
		flag("idle", "With false, the idle jobs are not listed."),
		flag("blocked", "With false, the blocked jobs are not listed."),
		flag("totals", "With the numbers of jobs, listed or not."),
	), schedule)
	route(mux, reads("GET /v1/jobs/{id}/outlook", "Say why a job waits, and when it may start"), func(r request, _ *api.None) (api.Outlook, error) {
		id, err := r.jobID()
		if err != nil {
			return api.Outlook{}, err
		}
		return query.Outlook(r.view, r.caller, id, time.Now())
	})
	route(mux, reads("GET /v1/reservations", "List the reservations"), func(r request, _ *api.None) (api.Reservations, error) {
		return query.Reservations(r.view, r.caller, time.Now()), nil
	})
	route(mux, reads("POST /v1/gaps", "Show what could start at once"), func(r request, q *api.GapQuery) (api.Gaps, error) {
		return query.Gaps(r.view, r.caller, q, time.Now())
	})
	route(mux, reads("GET /v1/scheduler", "Show how the scheduler stands"), func(r request, _ *api.None) (api.Scheduler, error) {
		return query.Scheduler(r.view, time.Now()), nil
	})
	route(mux, reads("GET /v1/usage", "Show fair share and budgets"), func(r request, _ *api.None) (api.Usage, error) {
		return query.Usage(r.view, r.caller, time.Now()), nil
	})
	h.addChanges(mux)
}

func schedule(r request, _ *api.None) (api.Schedule, error) {
	get := r.URL.Query().Get
	q := api.ScheduleQuery{
		User: get("user"), Factors: get("factors") == "true", Totals: get("totals") == "true",
		NoActive: get("active") == "false", NoIdle: get("idle") == "false", NoBlocked: get("blocked") == "false",
	}
	return query.Schedule(r.view, r.caller, time.Now(), q), nil
}

func (h *Policy) addChanges(mux *router) {
	route(mux, changes("POST /v1/jobs/{id}/priority", "Set a job's priority. For operators"), func(r request, change *api.PriorityChange) (api.None, error) {
		id, err := r.jobID()
		if err != nil {
			return api.None{}, err
		}
		return api.None{}, h.Loop.Change(r.caller, func(m *state.State) error { return m.Prioritize(r.caller, id, *change) })
	})
	route(mux, changes("POST /v1/jobs/{id}/override", "Start a job in spite of policy. For operators"), func(r request, o *api.Override) (api.None, error) {
		id, err := r.jobID()
		if err != nil {
			return api.None{}, err
		}
		return api.None{}, h.Loop.Change(r.caller, func(m *state.State) error { return m.RunJob(r.caller, id, *o) })
	})
	route(mux, changes("POST /v1/reservations", "Reserve nodes. For operators"), func(r request, ask *api.NewReservation) (api.Reserved, error) {
		var reserved api.Reserved
		err := h.Loop.Do(func(m *state.State) error {
			made, err := m.Reserve(r.caller, ask)
			if err == nil {
				reserved = query.Reserved(&m.View, made)
			}
			return err
		})
		if err != nil {
			return api.Reserved{}, err
		}
		return reserved, nil
	})
	route(mux, changes("POST /v1/reservations/{id}/release", "Release a reservation. For operators"), func(r request, _ *api.None) (api.None, error) {
		return api.None{}, h.Loop.Change(r.caller, func(m *state.State) error { return m.Unreserve(r.caller, r.PathValue("id")) })
	})
	route(mux, changes("POST /v1/scheduler/pause", "Pause or resume the scheduler. For operators"), func(r request, p *api.Pause) (api.None, error) {
		return api.None{}, h.Loop.Change(r.caller, func(m *state.State) error { return m.Pause(r.caller, p.Paused) })
	})
}
