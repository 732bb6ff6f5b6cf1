package query

import (
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// chargeOf is nil where a job simply costs its processor-hours, and for one that ended without a run.
func chargeOf(v *state.View, j *job.Job, r *sched.Request) *api.Charge {
	var charge api.Charge
	switch {
	case j.Phase == job.Waiting && r.Priced():
		charge = v.LastPass.Snapshot().Cluster.Bill(r, nil)
	case j.Phase != job.Waiting && j.Attempt != nil && (r.Priced() || j.Attempt.Rate != nil):
		charge = v.LastPass.Snapshot().Cluster.Bill(r, v.TypedShares(j.Attempt))
		if rate := j.Attempt.HourlyCharge(); rate != charge.Rate {
			charge = api.Charge{Rate: rate}
		}
	default:
		return nil
	}
	charge.Spent = j.Charge()
	return &charge
}
