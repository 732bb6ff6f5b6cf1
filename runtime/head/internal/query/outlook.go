package query

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/maui"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Outlook explains one job.
func Outlook(v *state.View, c access.Caller, id job.ID, now time.Time) (api.Outlook, error) {
	return OutlookWithin(v, c, id, now, nil)
}

// OutlookWithin is Outlook for one who cannot wait. It has no estimate if the allowance is too small for that.
func OutlookWithin(v *state.View, c access.Caller, id job.ID, now time.Time, allowance *sched.Allowance) (api.Outlook, error) {
	j, err := v.Find(id)
	if err != nil {
		return api.Outlook{}, err
	}
	if !Sees(v, c, j) {
		return api.Outlook{}, refusal.Errorf(refusal.Unauthorized, "job %s is another user's", id)
	}
	r := newReporter(v, now, true)
	r.snapshot.Allowance = allowance
	described, entry := r.describe(j)
	o := api.Outlook{
		Now: r.now, ScheduledJob: described, Resources: j.Resources, ExitStatus: wording.ExitStatus(j.Exit), Comment: wording.Comment(j.Remarks),
		Equivalents: r.snapshot.Cluster.Equivalents(entry.Request),
		Flags:       maui.JobFlags(j, maui.JobPolicy{Preemptor: entry.Preemptor, Preemptee: entry.Preemptee, Reservation: entry.Reservation}),
	}
	o.Charge = chargeOf(v, j, entry.Request)
	o.Set = j.Ruling.Settings()
	if j.Attempt != nil {
		o.Starts = j.Attempt.Number
	}
	if o.Reason != nil {
		o.Estimate = r.estimate(j, maxAncestors)
	}
	if allowance != nil && allowance.Exceeded {
		o.Estimate = nil
	}
	return o, nil
}
