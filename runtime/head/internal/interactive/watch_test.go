package interactive

import (
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestAbsentQsubIsTimedOnlyByTheLoop(t *testing.T) {
	t.Parallel()
	inputs := make(chan func(*state.State))
	w := &Watch{post: func(input func(*state.State)) { inputs <- input }, jobs: map[job.ID]*callers{}}
	id := job.NewID(0)
	w.count(id, 0, countdownStep)
	stalled := <-inputs // the grace is over, but the loop has not turned

	leave := w.Attend(id)
	stalled(nil) // deleting the job would need a state
	leave()
	defer w.jobs[id].step.Stop()
	steps := 1
	for !w.expired(id) {
		steps++
	}
	if want := int(abandonAfter / countdownStep); steps != want {
		t.Errorf("the job was given up after %d steps, want %d", steps, want)
	}
}
