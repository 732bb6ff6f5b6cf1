package sim

import (
	"fmt"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestBothEstimatesAreJudgedOnJobsThatWait(t *testing.T) {
	// Pairs of jobs arrive on one processor. Each asks for 1000 s and takes 100.
	w := &Workload{Procs: 1}
	for i := range int64(20) {
		w.Jobs = append(w.Jobs, Job{ID: fmt.Sprint(i), Submit: i / 2 * 5000, Runtime: 100, Walltime: 1000, Procs: 1, User: "1", Group: "1"})
	}
	want := Estimates{Jobs: 10, WorstCaseError: 900, LikelyError: 0}
	if got := replayed(t, w, spec.EASY).Estimates; got == nil || *got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestFewEstimatesAreMadeBehindALongQueue(t *testing.T) {
	w := &Workload{Procs: 1}
	for i := range sampledJobs {
		w.Jobs = append(w.Jobs, Job{ID: fmt.Sprint(i), Runtime: 100, Walltime: 1000, Procs: 1, User: "1", Group: "1"})
	}
	if got := replayed(t, w, spec.EASY).Estimates; got == nil || got.Jobs > sampledJobs/20 {
		t.Errorf("got %+v, want a small sample", got)
	}
}
