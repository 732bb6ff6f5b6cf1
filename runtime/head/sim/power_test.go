package sim

import (
	"testing"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestSavingsAreCountedAgainstWaiting(t *testing.T) {
	w := &Workload{Jobs: []Job{
		{ID: "1", Submit: 0, Runtime: 3600, Walltime: 3600, Procs: 1, User: "a"},
		{ID: "2", Submit: 36000, Runtime: 3000, Walltime: 3600, Procs: 2, User: "a"},
	}}
	config := &spec.Spec{
		Nodes:  map[string]spec.Node{"n[1-3]": {NP: 1}},
		Policy: spec.Policy{Scheduler: spec.DefaultScheduler()},
	}
	// Without a spare, n1 sleeps from 1.5 h to 10 h, n2 from 0.5 h to 10 h, and n3 from 0.5 h to the end at 11 h.
	// With one, n1 stays on, n2 sleeps from 1 h, and n3 is woken at 10 h to be the next spare.
	for spare, want := range []Savings{
		{NodeHours: 33, NodeHoursSaved: 8.5 + 9.5 + 10.5, Wakes: 2, MeanWaitAdded: 300, WaitHoursAdded: 600.0 / 3600},
		{NodeHours: 33, NodeHoursSaved: 9 + 9.5, Wakes: 2, MeanWaitAdded: 300, WaitHoursAdded: 600.0 / 3600},
	} {
		config.Power = &spec.Power{IdleTime: 1800, WakeTime: 600, Spare: spare}
		got, err := Replay(t.Context(), w, config, func(int) {})
		if err != nil {
			t.Fatal(err)
		}
		if *got.Power != want {
			t.Errorf("with %d spare: got %+v, want %+v", spare, *got.Power, want)
		}
	}
}
