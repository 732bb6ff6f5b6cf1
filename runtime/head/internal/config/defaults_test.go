package config_test

import (
	"errors"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestNewDefaultsApplyToAStoredRevisionWithoutTheFolder(t *testing.T) {
	earlier := headtest.Spec()
	earlier.Scheduler.Policy, earlier.Scheduler.Weights.Job = spec.EASY, 1
	r := headtest.New(t, earlier)
	r.Unreadable = errors.New("the folder is gone")
	for range 2 {
		r.Stop()
		headtest.Must(t, r.Start(headtest.Spec()))
		scheduler, err := r.Root.Scheduler(t.Context())
		headtest.Must(t, err)
		history, err := r.Root.History(t.Context())
		headtest.Must(t, err)
		if scheduler.Policy != spec.Fair || scheduler.Weights.Job != 0 || len(history) != 2 {
			t.Fatalf("the scheduler has %+v after %d revisions, want equal shares after 2", scheduler.Scheduler, len(history))
		}
	}
}
