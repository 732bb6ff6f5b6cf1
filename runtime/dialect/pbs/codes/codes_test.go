package codes

import (
	"fmt"
	"io"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
)

func TestEachKindHasANumberOfItsOwn(t *testing.T) {
	kinds := map[api.Code]refusal.Kind{}
	for kind := refusal.Kind(1); kind < refusal.EndOfKinds; kind++ {
		code := Answer(refusal.Errorf(kind, "no")).Code
		if other, taken := kinds[code]; taken || code == 0 {
			t.Errorf("kind %d has the number %d, as has kind %d", kind, code, other)
		}
		kinds[code] = kind
	}
}

func TestAnswers(t *testing.T) {
	for err, want := range map[error]api.Error{
		fmt.Errorf("find: %w", refusal.Errorf(refusal.UnknownJob, "no job 7")): {Code: 15001, Cause: "no job 7"},
		api.Errorf(api.QueueBusy, "jobs wait"):                                 {Code: 15029, Cause: "jobs wait"},
		io.EOF:                                                                 {Code: 15012, Cause: "EOF"},
	} {
		if got := Answer(err); *got != want {
			t.Errorf("%v is answered with %+v, want %+v", err, *got, want)
		}
	}
}
