package faults

import (
	"flag"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed of the fault simulation")
	seeds     = flag.Uint64("seeds", 60, "how many seeds it runs")
)

func TestFaultsBreakNoPromise(t *testing.T) {
	seen := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		w := simulate(seed, flawless)
		if w.broken != nil {
			t.Fatalf("%v\nreplay with: go test ./runtime/head/internal/state/faults -run Faults -seed %d -seeds 1", w.broken, seed)
		}
		for what := range w.seen {
			seen[what]++
		}
	}
	t.Log(seen)
	for _, what := range []string{
		"a long pause of the server", "a job given up", "an expired start that ran later",
		"preemption by requeue", "preemption by suspend", "a start in a reservation",
	} {
		if seen[what] == 0 && *seeds >= 60 {
			t.Errorf("no seed had %s", what)
		}
	}
}

// The simulation proves nothing unless it can fail.
func TestSimulationCatchesFlaws(t *testing.T) {
	for name, flaw := range map[string]flaw{
		"effects before the commit": sendsFirst, "a pause counted as silence": countsPauses, "starts that never expire": ignoresLease,
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(100) {
				if err := simulate(seed, flaw).broken; err != nil {
					t.Logf("seed %d: %v", seed, err)
					return
				}
			}
			t.Fatal("no seed noticed")
		})
	}
}
