package head

import (
	"errors"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestNewDefaultsApplyToAStoredRevisionWithoutTheFolder(t *testing.T) {
	earlier := rigSpec()
	earlier.Scheduler.Policy, earlier.Scheduler.Weights.Job = spec.EASY, 1
	r := newRig(t, earlier)
	r.unreadable = errors.New("the folder is gone")
	for range 2 {
		r.stop()
		must(t, r.start(rigSpec()))
		scheduler, err := r.root.Scheduler(t.Context())
		must(t, err)
		history, err := r.root.History(t.Context())
		must(t, err)
		if scheduler.Policy != spec.Fair || scheduler.Weights.Job != 0 || len(history) != 2 {
			t.Fatalf("the scheduler has %+v after %d revisions, want equal shares after 2", scheduler.Scheduler, len(history))
		}
	}
}
