package httpapi

import (
	"net/http"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// addBriefs serves a Listing of briefs.
func (h *Listings) addBriefs(mux *router) {
	op := reads("GET /v1/job-briefs", "List jobs as squeue needs them", jobFilters(withDetail, withPayload)...)
	handleCall(mux, answers[api.Listing[api.JobBrief]](jsonType, op), func(w http.ResponseWriter, r request, _ *api.None) error {
		q := api.ParseJobQuery(r.URL.Query())
		id, err := r.view.ParseID(q.ID)
		if err == nil && id == job.NewID(id.Number()) && r.view.Job(id.Array()) != nil {
			q.ID = id.Array().String()
		}
		only, err := subject(h.Store, r, q)
		if err != nil {
			return err
		}
		var briefer query.Briefer
		describe := func(r request, q api.JobQuery, j *job.Job, now time.Time) api.JobBrief {
			brief := briefer.Brief(r.view, j, now, q.Detail)
			if q.Detail && q.Payload && r.caller.Controls(j) {
				payload, _ := records.Environment(h.Store, j.ID) // it goes when the job leaves qstat
				brief.Detail.SubmitArgs = payload.SubmitArgs
			}
			return brief
		}
		l := &listing[api.JobBrief]{router: mux, w: w, query: q, only: only, jobs: briefer.Records, describe: describe}
		l.write(r)
		return nil
	})
}
