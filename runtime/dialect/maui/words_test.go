package maui

import (
	"slices"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestTheStrongestHoldNamesTheState(t *testing.T) {
	for holds, want := range map[job.Holds]string{
		0: "Idle", job.UserHold: "Hold", job.DeferHold: "Deferred", job.DeferHold | job.UserHold: "Hold",
		job.SystemHold | job.UserHold: "SystemHold", job.BatchHold | job.SystemHold: "BatchHold",
	} {
		if got := JobState(&job.Job{Phase: job.Waiting, Holds: holds}, time.Time{}); got != want {
			t.Errorf("holds %v: %s, want %s", holds.Names(), got, want)
		}
	}
}

func TestFlagsAreInAlphabeticalOrder(t *testing.T) {
	j := &job.Job{Options: job.Options{Exclusive: true}}
	got := JobFlags(j, JobPolicy{Preemptee: true, Reservation: "course"})
	if want := []string{"ADVRES:course", "DEDICATEDNODE", "PREEMPTEE", "RESTARTABLE"}; !slices.Equal(got, want) {
		t.Errorf("a job has %q", got)
	}
	got = QOSFlags(spec.QOS{Preemptor: true, Exempt: true})
	if want := []string{"EXEMPT", "PREEMPTOR"}; !slices.Equal(got, want) {
		t.Errorf("a QOS has %q", got)
	}
}
