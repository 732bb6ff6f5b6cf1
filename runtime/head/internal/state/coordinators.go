package state

import (
	"reflect"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// checkOversight is for the elements of an array, whose accounts may differ from the array's.
func (s *State) checkOversight(c access.Caller, array *job.Job, elements []job.ID) error {
	if c.Controls(array) {
		return nil
	}
	for _, id := range elements {
		if !c.Oversees(s.record(id)) {
			return refusal.Errorf(refusal.Unauthorized, "operation not permitted: %s belongs to an account that you do not coordinate", id.On(s.Name()))
		}
	}
	return nil
}

// checkCoordinatorsChange allows only what decides when a job runs. Its paths,
// shell and hooks would let a coordinator read and write with the owner's rights.
func checkCoordinatorsChange(c access.Caller, change *api.Alteration) error {
	rest := change.Options
	rest.Queue = ""
	rest.Account = ""
	rest.Priority = nil
	rest.Resources.Walltime = 0
	if !reflect.ValueOf(rest).IsZero() || len(change.Depends) > 0 || change.ReplaceDepends {
		return refusal.Errorf(refusal.Unauthorized,
			"operation not permitted: a coordinator may change only the queue, account, walltime, priority, holds and slot limit of another's job")
	}
	if change.Account != "" && !c.Coordinates(change.Account) {
		return refusal.Errorf(refusal.Unauthorized, "operation not permitted: you do not coordinate account %s", change.Account)
	}
	return nil
}
