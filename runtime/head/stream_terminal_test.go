package head

import (
	"testing"

	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestAbsentQsubIsTimedOnlyByTheLoop(t *testing.T) {
	t.Parallel()
	s, id := &server{inputs: make(chan input)}, job.NewID(0)
	s.attend(id, 0, countdownStep)
	stalled := <-s.inputs // the grace is over, but the loop has not turned

	s.attend(id, +1, abandonAfter)
	must(t, stalled.apply(nil)) // deleting the job would need a state
	s.attend(id, -1, abandonAfter)
	terminals := &s.streams.terminals
	defer terminals.jobs[id].step.Stop()
	steps := 1
	for !terminals.expired(id) {
		steps++
	}
	if want := int(abandonAfter / countdownStep); steps != want {
		t.Errorf("the job was given up after %d steps, want %d", steps, want)
	}
}
