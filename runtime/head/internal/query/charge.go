package query

import (
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// chargeOf is nil where a job simply costs its processor-hours, and for one that ended without a run.
func chargeOf(v *state.View, j *job.Job, r *sched.Request) *api.Charge {
	p := v.LastPass.Policy
	var charge api.Charge
	switch {
	case j.Phase == job.Waiting && p.Priced():
		charge = p.Bill(r, nil)
	case j.Phase != job.Waiting && j.Attempt != nil && (p.Priced() || j.Attempt.Rate != nil):
		charge = p.Bill(r, v.TypedShares(j.Attempt))
		if rate := j.Attempt.HourlyCharge(); rate != charge.Rate {
			charge = api.Charge{Rate: rate}
		}
	default:
		return nil
	}
	charge.Spent = j.Charge()
	return &charge
}
