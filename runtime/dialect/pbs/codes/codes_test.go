package codes

import (
	"fmt"
	"io"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestEachKindHasANumber(t *testing.T) {
	for kind := refusal.Kind(1); kind < refusal.EndOfKinds; kind++ {
		if Answer(refusal.Errorf(kind, "no")).Code == 0 {
			t.Errorf("kind %d has no number", kind)
		}
	}
}

func TestAnswers(t *testing.T) {
	for err, want := range map[error]api.Error{
		fmt.Errorf("find: %w", refusal.Errorf(refusal.UnknownJob, "no job 7")): {Code: 15001, Cause: "no job 7"},
		api.Errorf(api.QueueBusy, "jobs wait"):                                 {Code: 15029, Cause: "jobs wait"},
		refusal.WrongState(job.StateComplete):                                  {Code: 15018, Cause: "invalid state for job - COMPLETE"},
		refusal.Errorf(refusal.RootSubmits, "no"):                              {Code: 15025, Cause: "qsub can not be run as root"},
		io.EOF: {Code: 15012, Cause: "EOF"},
	} {
		if got := Answer(err); *got != want {
			t.Errorf("%v is answered with %+v, want %+v", err, *got, want)
		}
	}
}
