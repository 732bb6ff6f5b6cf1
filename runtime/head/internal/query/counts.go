package query

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Count counts the listed jobs by state, in all and by queue.
func Count(v *state.View, now time.Time) (all api.Counts, byQueue map[string]api.Counts) {
	byQueue = map[string]api.Counts{}
	for j := range v.ScanJobs() {
		c := byQueue[j.Queue]
		count(&c, j, now)
		count(&all, j, now)
		byQueue[j.Queue] = c
	}
	return all, byQueue
}

// count takes an array for its elements that have no record.
func count(c *api.Counts, j *job.Job, now time.Time) {
	n := 1
	if a := j.Array; a != nil {
		n = min(a.Unheld().Len(), a.Room())
		c.Held += a.Pending.Len() - n
		c.Complete += a.Cancelled.Len()
		pending := *j
		pending.Array = nil
		j = &pending
	}
	switch j.State(now) {
	case job.StateQueued:
		c.Queued += n
	case job.StateHeld:
		c.Held += n
	case job.StateWaiting:
		c.Waiting += n
	case job.StateExiting:
		c.Exiting += n
	case job.StateComplete:
		c.Complete += n
	case job.StateRunning, job.StateSuspended:
		c.Running++
		c.AssignedNodes += len(j.Attempt.Parts)
		for _, p := range j.Attempt.Parts {
			c.AssignedMem += p.Mem
		}
	}
}
