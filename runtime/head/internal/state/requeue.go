package state

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Requeue is Rerun for a job's owner. The job goes in line as of the start of this run,
// or one that requeues itself would stay ahead of everybody else's for ever.
func (s *State) Requeue(c access.Caller, id job.ID, r api.Requeuing) error {
	defer s.auditedJobIf(false, c, id, api.AuditRerun, "")()
	return s.eachRunning(c, id, func(j *job.Job) error {
		if !c.Controls(j) {
			return c.Require(access.Operator, "requeue another user's job")
		}
		j = edit(j)
		j.Queued = j.Attempt.Started
		j.Admitted = time.Time{}
		if r.Hold {
			s.setHolds(c, j, j.Holds|job.UserHold)
		}
		return s.requeue(j, job.Event{Kind: job.EventRerun, By: c.String()})
	})
}
