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
		v.LastPass.Forecast(func(plan *sched.Plan) { why = whyInLine(v, plan, entry) })
	}
	return why
}

// reindexing is said where the last pass cannot speak for a job, because it is of the policy before.
const reindexing = "the scheduler is taking up a new configuration"

// whyInLine is the plan's reason, unless that comes of a policy that has yet to know the job's queue or nodes.
func whyInLine(v *state.View, plan *sched.Plan, entry *sched.Job) job.Reason {
	why := plan.Why(entry)
	if !v.Reindexing {
		return why
	}
	started := v.Settings.Spec.Queues[entry.Credentials[sched.Queue]].Started
	if why.Rule == job.RuleImpossible || why.Rule == job.RuleQueueStopped && started {
		return job.Reason{Rule: job.RulePaused, Detail: reindexing}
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
