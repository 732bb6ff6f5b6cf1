package httpapi

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/lookback"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Past is the routes about finished jobs.
type Past struct {
	Store store.Store
	// Jobs takes the elements that are run again, as it takes any job.
	Jobs *Jobs
}

func (h *Past) addTo(mux *router) {
	route(mux, reads("POST /v1/past-jobs", "Search the history of finished jobs"), func(r request, q *api.PastQuery) (api.PastPage, error) {
		return h.asker(r).List(*q)
	})
	route(mux, reads("GET /v1/jobs/{id}/review", "Show what a job used, and what to ask for next time"), func(r request, _ *api.None) (api.Review, error) {
		return h.asker(r).Review(r.PathValue("id"), func() bool { return true })
	})
	route(mux, reads("GET /v1/jobs/{id}/series", "Show a job's use of processors, memory and GPUs over time"), h.series)
	route(mux, changes("POST /v1/jobs/{id}/resubmit", "Run an array's failed elements again"), h.resubmit)
	route(mux, changes("POST /v1/jobs/{id}/repeat", "Submit a finished job again, with any resources given in place of its own"), h.repeat)
}

func (h *Past) asker(r request) lookback.Asker {
	return lookback.Asker{Store: h.Store, View: r.view, Caller: r.caller, Now: time.Now()}
}

func (h *Past) resubmit(r request, asked *api.Resubmission) (api.Resubmitted, error) {
	sub, err := h.asker(r).Resubmission(r.PathValue("id"), *asked)
	if err != nil {
		return api.Resubmitted{}, err
	}
	receipt, err := h.Jobs.submit(r, sub)
	return api.Resubmitted{Receipt: receipt, Indices: sub.Indices}, err
}

func (h *Past) repeat(r request, asked *resource.List) (api.Receipt, error) {
	sub, err := h.asker(r).Repetition(r.PathValue("id"))
	if err != nil {
		return api.Receipt{}, err
	}
	sub.Resources = asked.Over(sub.Resources)
	return h.Jobs.submit(r, sub)
}
