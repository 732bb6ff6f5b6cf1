package httpapi

import (
	"net/http"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// streamAttachment is qattach.
func (h *Streams) streamAttachment(w http.ResponseWriter, r request, a *api.Attachment) error {
	j, err := h.owned(r)
	if err != nil {
		return err
	}
	id := j.ID.On(r.view.Name())
	switch {
	case j.Array != nil:
		first := slices.Collect(j.Array.Indices.Lowest(1).All())[0]
		return api.Errorf(api.InvalidRequest, "an array does not run by itself: name an element, such as %s", j.ID.Element(first))
	case j.Phase == job.Complete:
		return api.Errorf(api.BadState, "job %s has ended", id)
	case j.Phase != job.Active:
		return api.Errorf(api.BadState, "job %s is not running", id)
	case j.Attempt.Number != a.Attempt:
		return api.Errorf(api.BadState, "job %s has started anew", id)
	case !j.Attempt.Launched:
		return api.Errorf(api.Busy, "job %s is starting", id)
	}
	parts := j.Attempt.Parts
	rank := 0
	if a.Node != "" {
		rank = slices.IndexFunc(parts, func(p job.Part) bool { return p.Node == a.Node })
	}
	switch {
	case rank < 0:
		return api.Errorf(api.InvalidRequest, "host %.80s is not one of the nodes of job %s", a.Node, id)
	case parts[rank].Stage >= job.Exited:
		return api.Errorf(api.BadState, "job %s has ended", id)
	}
	return h.connect(w, r, parts[rank].Node, link.Open{Key: attemptKey(j), Attachment: a})
}
