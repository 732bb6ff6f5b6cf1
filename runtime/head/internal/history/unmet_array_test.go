package history

import (
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestAnArrayWhoseDependencyFailedHasNotItselfFailed(t *testing.T) {
	j := &job.Job{
		Phase: job.Complete, Array: new(job.Array), Exit: new(job.ExitDeleted.Exit()),
		Remarks: []job.Event{{Kind: job.EventDependencyFailed}},
	}
	if got := OutcomeOf(j); got != api.Deleted {
		t.Errorf("its outcome is %v, want %v", got, api.Deleted)
	}
}
