package httpapi

import (
	"net/http"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// streamStep joins srun to one of the job's nodes. It reads a view, and takes none of the loop's time.
func (h *Streams) streamStep(w http.ResponseWriter, r request, s *api.StepCall) error {
	j, err := h.owned(r)
	if err != nil {
		return err
	}
	id := j.ID.On(r.view.Name())
	switch {
	case j.Array != nil:
		return api.Errorf(api.InvalidRequest, "an array does not run by itself: name one of its elements")
	case j.Phase == job.Complete:
		return api.Errorf(api.BadState, "job %s has ended", id)
	case j.Phase != job.Active:
		return api.Errorf(api.BadState, "job %s is not running", id)
	case s.Attempt != 0 && s.Attempt != j.Attempt.Number:
		return api.Errorf(api.BadState, "job %s has started anew", id)
	case s.Part < 0 || s.Part >= len(j.Attempt.Parts):
		return api.Errorf(api.InvalidRequest, "job %s has only %d nodes", id, len(j.Attempt.Parts))
	case j.Attempt.Parts[s.Part].Stage >= job.Exited:
		return api.Errorf(api.BadState, "job %s has ended on %s", id, j.Attempt.Parts[s.Part].Node)
	case !j.Attempt.Launched:
		return api.Errorf(api.Busy, "job %s is starting", id)
	}
	return h.connect(w, r, j.Attempt.Parts[s.Part].Node, link.Open{Key: attemptKey(j), Step: s})
}
