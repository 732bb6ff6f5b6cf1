package httpapi

import (
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/recording"
)

func (h *Past) series(r request, _ *api.None) (api.JobSeries, error) {
	asker := h.asker(r)
	j, err := asker.Find(r.PathValue("id"))
	if err != nil {
		return api.JobSeries{}, err
	}
	return api.JobSeries{ID: j.ID, Server: r.view.Name(), Attempts: recording.Read(j, asker.Now)}, nil
}
