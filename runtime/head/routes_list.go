package head

import (
	"errors"
	"net/http"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

func (s *server) listRoutes(mux *http.ServeMux) {
	listRoute(s, mux, "GET /v1/jobs", s.describe)
	listRoute(s, mux, "GET /v1/job-rows", func(_ request, _ api.JobQuery, j *job.Job, now time.Time) api.JobRow {
		row := api.JobRow{ID: j.ID, Name: j.Name, Owner: j.Owner, Queue: j.Queue, State: j.State(now)}
		if j.Attempt != nil && j.Phase != job.Waiting {
			row.CPU = new(resource.Seconds(j.Attempt.Usage().CPU))
		}
		return row
	})
	route(s, mux, "GET /v1/jobs/{id}/end", s.awaitEnd)
}

// listRoute serves a Listing.
func listRoute[T api.Job | api.JobRow](s *server, mux *http.ServeMux, pattern string, describe func(request, api.JobQuery, *job.Job, time.Time) T) {
	handleCall(s, mux, pattern, func(w http.ResponseWriter, r request, _ *api.None) error {
		q := api.ParseJobQuery(r.URL.Query())
		only, err := s.subject(r, q)
		if err != nil {
			return err
		}
		l := &listing[T]{server: s, w: w, query: q, only: only, describe: describe}
		l.write(r)
		return nil
	})
}

// subject is the one job that a query is about, or nil.
func (s *server) subject(r request, q api.JobQuery) (*job.Job, error) {
	if _, known := r.view.Settings.Spec.Queues[q.Queue]; q.Queue != "" && !known {
		return nil, api.Errorf(api.UnknownQueue, "there is no queue %.80s", q.Queue)
	}
	if q.ID == "" {
		return nil, nil
	}
	return s.visibleJob(r, q.ID, q.History)
}

// visibleJob finds a job that the caller may see, by its id as typed.
func (s *server) visibleJob(r request, text string, history bool) (*job.Job, error) {
	id, err := r.view.ParseID(text)
	if err != nil {
		return nil, err
	}
	j, err := r.view.Find(id)
	if err != nil && history {
		if old, storeErr := records.Finished(s.store, id); !errors.Is(storeErr, store.ErrNotFound) {
			j, err = old, storeErr
		}
	}
	if err == nil && !query.Sees(r.view, r.caller, j) {
		return nil, api.Errorf(api.Unauthorized, "this site shows users only their own jobs")
	}
	return j, err
}

func (s *server) describe(r request, q api.JobQuery, j *job.Job, now time.Time) api.Job {
	d := query.Job(r.view, j, now)
	if !q.Events {
		d.Events = nil
	}
	if q.Payload && r.caller.Controls(j) {
		if payload, err := records.Environment(s.store, j.ID); err == nil { // it goes when the job leaves qstat
			d.Payload = &payload
		}
	}
	return d
}
