package httpapi

import (
	"errors"
	"net/http"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/openapi"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Listings is the routes that show jobs.
type Listings struct {
	View    func() *state.View
	Store   store.Reader
	Endings *Endings
}

// The switches of an api.JobQuery.
var (
	withElements = flag("elements", "The elements of arrays instead of the arrays.")
	withHistory  = flag("history", "Find id even if it has left qstat.")
	withEvents   = flag("events", "With each job's events.")
	withPayload  = flag("payload", "With the environment and arguments, for those who may see them.")
	withDetail   = flag("detail", "With each job's detail.")
	// One query serves both /v1/jobs and /v1/job-rows.
	noEvents  = flag("events", "A row has none.")
	noPayload = flag("payload", "A row has none.")
)

// jobFilters is the parameters of a listing that has those switches.
func jobFilters(switches ...openapi.Parameter) []openapi.Parameter {
	return append([]openapi.Parameter{
		param("id", "Only this job."), param("queue", "Only this queue."),
		repeated("owner", "Only these users, as user or user@host."), param("states", "Only these states, as letters such as QH."),
	}, switches...)
}

func (h *Listings) addTo(mux *router) {
	listRoute(mux, h.Store, reads("GET /v1/jobs", "List jobs in full", jobFilters(withElements, withHistory, withEvents, withPayload)...), h.describe)
	rows := reads("GET /v1/job-rows", "List jobs in brief, which is much cheaper", jobFilters(withElements, withHistory, noEvents, noPayload)...)
	listRoute(mux, h.Store, rows, func(_ request, _ api.JobQuery, j *job.Job, now time.Time) api.JobRow {
		row := api.JobRow{ID: j.ID, Name: j.Name, Owner: j.Owner, Queue: j.Queue, State: j.State(now)}
		if j.Attempt != nil && j.Phase != job.Waiting {
			row.CPU = new(resource.Seconds(j.Attempt.Usage().CPU))
		}
		return row
	})
	h.addBriefs(mux)
	route(mux, reads("GET /v1/jobs/{id}/end", "Wait for a job to end. After a while the answer is the job as it is"), h.awaitEnd)
	route(mux, reads("POST /v1/job-ends", "Wait for any or all of many jobs to end"), func(r request, q *api.EndQuery) (api.Ends, error) { return h.awaitEnds(mux, r, q) })
}

// listRoute serves a Listing.
func listRoute[T api.Job | api.JobRow](mux *router, db store.Reader, op operation, describe func(request, api.JobQuery, *job.Job, time.Time) T) {
	handleCall(mux, answers[api.Listing[T]](jsonType, op), func(w http.ResponseWriter, r request, _ *api.None) error {
		q := api.ParseJobQuery(r.URL.Query())
		only, err := subject(db, r, q)
		if err != nil {
			return err
		}
		l := &listing[T]{router: mux, w: w, query: q, only: only, jobs: query.Jobs, describe: describe}
		l.write(r)
		return nil
	})
}

// subject is the one job that a query is about, or nil.
func subject(db store.Reader, r request, q api.JobQuery) (*job.Job, error) {
	if _, known := r.view.Settings.Spec.Queues[q.Queue]; q.Queue != "" && !known {
		return nil, api.Errorf(api.UnknownQueue, "there is no queue %.80s", q.Queue)
	}
	if q.ID == "" {
		return nil, nil
	}
	return visibleJob(db, r, q.ID, q.History)
}

// visibleJob finds a job that the caller may see, by its id as typed.
func visibleJob(db store.Reader, r request, text string, history bool) (*job.Job, error) {
	id, err := r.view.ParseID(text)
	if err != nil {
		return nil, err
	}
	j, err := r.view.Find(id)
	if err != nil && history {
		old, storeErr := records.Finished(db, id)
		if errors.Is(storeErr, store.ErrNotFound) && !id.IsArray() {
			old, storeErr = records.Finished(db, id.OtherForm())
		}
		if !errors.Is(storeErr, store.ErrNotFound) {
			j, err = old, storeErr
		}
	}
	if err == nil && !query.Sees(r.view, r.caller, j) {
		return nil, api.Errorf(api.Unauthorized, "this site shows users only their own jobs")
	}
	return j, err
}

func (h *Listings) describe(r request, q api.JobQuery, j *job.Job, now time.Time) api.Job {
	d := query.Job(r.view, j, now)
	if q.Events {
		d.Events = wording.Events(j.Events)
	}
	if q.Payload && r.caller.Controls(j) {
		if payload, err := records.Environment(h.Store, j.ID); err == nil { // it goes when the job leaves qstat
			d.Payload = &payload
		}
	}
	return d
}

func (h *Listings) awaitEnd(r request, _ *api.None) (api.Job, error) {
	id, err := r.jobID()
	if err != nil {
		return api.Job{}, err
	}
	// Watch before looking, or an end in between would be missed.
	ended, stop := h.Endings.watch(id)
	defer stop()
	r.view = h.View()
	j, err := visibleJob(h.Store, r, id.String(), true)
	if err == nil && j.Phase != job.Complete {
		r.leave()
		r.view = nil // thousands may wait, each with a view of its own
		select {
		case <-ended:
		case <-r.Context().Done():
		case <-time.After(longestWait):
		}
		r.view = h.View()
		j, err = visibleJob(h.Store, r, id.String(), true)
	}
	if err != nil {
		return api.Job{}, err
	}
	return h.describe(r, api.JobQuery{}, j, time.Now()), nil
}
