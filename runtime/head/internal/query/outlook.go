package query

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/maui"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Outlook explains one job.
func Outlook(v *state.View, c access.Caller, id job.ID, now time.Time) (api.Outlook, error) {
	j, err := v.Find(id)
	if err != nil {
		return api.Outlook{}, err
	}
	if !Sees(v, c, j) {
		return api.Outlook{}, refusal.Errorf(refusal.Unauthorized, "job %s is another user's", id)
	}
	r := newReporter(v, now, true)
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
	return o, nil
}
