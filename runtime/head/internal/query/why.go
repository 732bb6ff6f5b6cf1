package query

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// whyWaiting is the reason that a job waits. entry may be nil if the job is not in line.
func whyWaiting(v *state.View, j *job.Job, entry *sched.Job, now time.Time) job.Reason {
	why := v.WhyNotInLine(j, now)
	if why.Rule == "" {
		v.LastPass.Forecast(func(plan *sched.Plan) { why = plan.Why(entry) })
	}
	return why
}

// comment is the job's own, or why it waits.
func comment(v *state.View, j *job.Job, now time.Time) string {
	if j.Phase != job.Waiting || j.Size() == 0 {
		return wording.Comment(j.Remarks)
	}
	return wording.Waiting(j, whyWaiting(v, j, v.Entry(j), now))
}
