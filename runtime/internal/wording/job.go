// Package wording says in words and in TORQUE's numbers what the server keeps as values.
// It is for the edges: the API, the dashboard, mail, and the orders and reports between server and node.
package wording

import (
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Fill sets the fields of a job that are for readers, from the values that they stand for.
// j must be a copy, but may share what it points to with a record.
func Fill(j *job.Job) {
	j.ExitStatus = ExitStatus(j.Exit)
	j.Comment = Comment(j.Remarks)
	j.Events = Events(j.Events)
	if j.Array != nil && j.Array.FirstFailedExit != nil {
		array := *j.Array
		array.FirstFailure = ExitStatus(array.FirstFailedExit)
		j.Array = &array
	}
	if j.Attempt != nil {
		attempt := *j.Attempt
		attempt.Result = Result(attempt.Result)
		attempt.Stop = Stop(attempt.Stop)
		attempt.Undelivered = sentence(attempt.WhyUndelivered())
		attempt.Recording = nil // it has a route of its own
		j.Attempt = &attempt
	}
}

// ExitStatus is nil for a job that has no end.
func ExitStatus(e *job.Exit) *int {
	if e == nil {
		return nil
	}
	return new(pbs.ExitStatus(*e))
}

// Result is a copy with the fields for readers set, or nil.
func Result(r *job.Result) *job.Result {
	if r == nil {
		return nil
	}
	filled := *r
	filled.Status = pbs.ExitStatus(r.Exit)
	filled.Message = sentence(r.Reason())
	return &filled
}

// Stop is a copy with the fields for readers set, or nil.
func Stop(s *job.Stop) *job.Stop {
	if s == nil {
		return nil
	}
	filled := *s
	filled.Reason = sentence(s.Why)
	return &filled
}
