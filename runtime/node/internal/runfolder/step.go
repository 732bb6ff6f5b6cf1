package runfolder

import (
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/jobenv"
)

// Step is a call for this node's part of a step.
type Step struct {
	ID          string           `json:"id"`
	Cookie      string           `json:"cookie,omitempty"`
	Environment jobenv.Variables `json:"environment"`
	// Job is set on the first node, which shares out the allocation.
	Job *job.Job `json:"job,omitempty"`
}

// Step completes a call. Its variables replace the submitted ones, so that what the script has unset stays so.
func (o *Order) Step(call api.StepCall) *Step {
	own := *o
	own.Payload.Variables = nil
	s := &Step{ID: call.ID, Cookie: call.Cookie, Environment: own.Environment(call.Variables...).Variables()}
	if o.Rank == 0 {
		s.Job = new(*o.Job)
		s.Job.Events = nil
		s.Job.Seal = nil
	}
	return s
}
