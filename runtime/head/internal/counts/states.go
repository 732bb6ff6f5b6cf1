package counts

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// states counts the jobs of a queue that may not start before one time. Until then its Queued are Waiting.
type states struct {
	queue string
	after time.Time
	api.Counts
}

func (a states) less(b states) bool {
	if a.queue != b.queue {
		return a.queue < b.queue
	}
	return a.after.Before(b.after)
}

// statesOf takes an array for its elements that have no record.
func statesOf(j *job.Job) states {
	s, n := states{queue: j.Queue}, 1
	if a := j.Array; a != nil {
		n = min(a.Unheld().Len(), a.Room())
		s.Held = a.Pending.Len() - n
		s.Complete = a.Cancelled.Len()
		pending := *j
		pending.Array = nil
		j = &pending
	}
	switch j.State(j.After) {
	case job.StateQueued, job.StateWaiting:
		s.Queued = n
		s.after = j.After.Round(0)
	case job.StateHeld:
		s.Held += n
	case job.StateExiting:
		s.Exiting = n
	case job.StateComplete:
		s.Complete += n
	case job.StateRunning, job.StateSuspended:
		s.Running = 1
		s.AssignedNodes = len(j.Attempt.Parts)
		for _, p := range j.Attempt.Parts {
			s.AssignedMem += p.Mem
		}
	}
	return s
}

func (c Counts) addStates(s states, sign int) {
	if s.Counts == (api.Counts{}) {
		return
	}
	sum, _ := c.states.Get(s)
	s.Counts = plus(sum.Counts, s.Counts, sign)
	if s.Counts == (api.Counts{}) {
		c.states.Delete(s)
	} else {
		c.states.ReplaceOrInsert(s)
	}
}

func plus(sum, more api.Counts, sign int) api.Counts {
	sum.Queued += sign * more.Queued
	sum.Held += sign * more.Held
	sum.Waiting += sign * more.Waiting
	sum.Running += sign * more.Running
	sum.Exiting += sign * more.Exiting
	sum.Complete += sign * more.Complete
	sum.AssignedNodes += sign * more.AssignedNodes
	sum.AssignedMem += int64(sign) * more.AssignedMem
	return sum
}

// ByState counts the jobs as qstat does, in all and by queue.
func (c Counts) ByState(now time.Time) (all api.Counts, byQueue map[string]api.Counts) {
	byQueue = map[string]api.Counts{}
	c.states.Ascend(func(s states) bool {
		if s.after.After(now) {
			s.Waiting, s.Queued = s.Queued, 0
		}
		all = plus(all, s.Counts, +1)
		byQueue[s.queue] = plus(byQueue[s.queue], s.Counts, +1)
		return true
	})
	return all, byQueue
}
