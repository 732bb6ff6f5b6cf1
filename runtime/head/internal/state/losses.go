package state

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// A job that crashes its node looks like any job on a node that fails, until it happens
// again and again. It then gets a user hold, which its owner can lift.

const (
	// maxLosses is how many lost attempts hold a job. An array is held at one more, which no single element can cause.
	maxLosses = 3
	// endsThatClear is how many elements must end by themselves, with no loss between, for their array's count to start afresh.
	endsThatClear = 20
)

// countLoss takes an edited job that goes back to its queue after a lost attempt.
func (s *State) countLoss(j *job.Job, why *job.Event) {
	j.Losses++
	if j.Losses >= maxLosses {
		holdForLosses(j, s.naming(j.ID, job.Event{Kind: job.EventHeldForLosses, Count: j.Losses, Cause: why}))
		s.notify(j, job.NoticeAborted, j.Remarks...)
	} else if array := s.arrayOf(j.ID); array != nil && array.HeldForLosses {
		holdForLosses(j, array.Remarks...)
	}
}

// arrayOf is nil unless the id is an element's.
func (s *State) arrayOf(id job.ID) *job.Job {
	if _, isElement := id.Index(); !isElement {
		return nil
	}
	return s.record(id.Array())
}

func holdForLosses(j *job.Job, remarks ...job.Event) {
	j.Holds |= job.UserHold
	j.HeldForLosses = true
	j.Remarks = remarks
}

// countArrayLosses follows the result of an attempt. Each element has a count of its own
// too, but by that alone a bad array would crash nodes three times for each of its elements.
func (s *State) countArrayLosses(e *job.Job) {
	array, cause := s.arrayOf(e.ID), e.Attempt.Result.Cause
	deleted := e.Attempt.Stop != nil && !e.Attempt.Stop.Requeue
	if array == nil || array.HeldForLosses || deleted || cause != job.Lost && cause != job.ScriptEnded {
		return
	}
	losses := array.Array.Losses
	switch {
	case cause == job.ScriptEnded && losses.Count == 0:
		return
	case cause == job.ScriptEnded:
		losses.EndsSince++
		if losses.EndsSince >= endsThatClear {
			losses = job.ArrayLosses{}
		}
	case e.Attempt.Started.Before(losses.Last):
		return // elements that fail together, on one node or in a power cut, count once
	default:
		losses = job.ArrayLosses{Count: losses.Count + 1, Last: s.now}
	}
	array = edit(array)
	array.Array.Losses = losses
	if losses.Count > maxLosses {
		s.holdArray(array, e.Attempt.Result.Reason())
	} else {
		s.save(array)
	}
}

// holdArray holds an edited array's waiting elements. Those that run may finish.
func (s *State) holdArray(array *job.Job, why *job.Event) {
	held := s.naming(array.ID, job.Event{Kind: job.EventArrayHeldForLosses, Count: array.Array.Losses.Count, Cause: why})
	holdForLosses(array, held)
	s.note(array, held)
	s.notify(array, job.NoticeAborted, held)
	s.save(array)
	for _, e := range slices.Collect(s.Elements(array.ID)) {
		if e.Phase == job.Waiting && !e.HeldForLosses {
			e = edit(e)
			holdForLosses(e, held)
			s.note(e, held)
			s.save(e)
		}
	}
}

// forgetLosses gives an edited job or array a fresh count, when its user hold is lifted.
func forgetLosses(j *job.Job) {
	if j.HeldForLosses {
		j.Remarks = nil
	}
	j.Losses, j.HeldForLosses = 0, false
	if j.Array != nil {
		j.Array.Losses = job.ArrayLosses{}
	}
}

// forgetArrayLosses follows the release of an element, which would not have a fresh count if its array remembered.
func (s *State) forgetArrayLosses(element job.ID) {
	array := s.arrayOf(element)
	if array != nil && array.Array.Losses.Count > 0 && !array.HeldForLosses {
		array = edit(array)
		forgetLosses(array)
		s.save(array)
	}
}
