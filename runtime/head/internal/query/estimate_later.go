package query

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
)

// behindElements takes the estimate for a job that joins the line later, and adds the time that the elements ahead of it need.
func (r reporter) behindElements(joins time.Time, basis string, element sched.Element) *api.Estimate {
	if element.Ahead == 0 {
		return &api.Estimate{Start: joins, Basis: basis}
	}
	e := r.snapshot.EstimateAlone(sched.At(joins), element)
	switch {
	case e.Start >= sched.Unknown:
		return &api.Estimate{Basis: withoutEnd}
	case e.AtLeast:
		basis = tooManyAhead
	case e.Start > sched.At(joins):
		basis += ", after the elements ahead of it"
	}
	return &api.Estimate{Start: r.LastPass.Policy.Date(e.Start), Basis: basis}
}
