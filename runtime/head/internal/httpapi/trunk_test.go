package httpapi_test

import (
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/node/channel"
)

func TestCallsInATrunkAreItsOwnersAndOutliveTheServer(t *testing.T) {
	r, _ := headtest.NewBusy(t)
	direct := r.As("bob", "login")
	direct.Patience = r.Root.Patience
	bob := channel.Shared(t.Context(), direct)
	for range 2 {
		_, err := bob.Step(t.Context(), "0", api.StepCall{})
		if !headtest.RefusedWith(err, api.Unauthorized) {
			t.Errorf("a step in alice's job: %v", err)
		}
		_, err = bob.Step(t.Context(), "2", api.StepCall{})
		if !headtest.RefusedWith(err, api.BadState) {
			t.Errorf("a step in his own job, which waits: %v", err)
		}
		r.Stop()
		headtest.Must(t, r.Start(headtest.Spec()))
	}
}
