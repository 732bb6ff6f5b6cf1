// Package legacy turns the numbers and sentences of the first release into values. They are in
// its stores, run folders and ledgers, and are all that its moms hand back of a newer job.
// Each function changes its argument, which may be nil, and keeps any value that is already there.
package legacy

import (
	"cmp"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Job converts a job with its attempt and array.
func Job(j *job.Job) {
	if j == nil {
		return
	}
	j.Exit = cmp.Or(j.Exit, exit(j.ExitStatus))
	j.ExitStatus = nil
	Array(j.Array)
	Attempt(j.Attempt)
}

// Array converts an array.
func Array(a *job.Array) {
	if a == nil {
		return
	}
	a.FirstFailedExit = cmp.Or(a.FirstFailedExit, exit(a.FirstFailure))
	a.FirstFailure = nil
}

// Attempt converts an attempt.
func Attempt(a *job.Attempt) {
	if a == nil {
		return
	}
	Result(a.Result)
}

// Result converts the end of an attempt or a part.
func Result(r *job.Result) {
	if r == nil {
		return
	}
	if r.Exit == (job.Exit{}) {
		r.Exit = pbs.ParseExitStatus(r.Status, r.Cause)
	}
	r.Status = 0
}

func exit(status *int) *job.Exit {
	if status == nil {
		return nil
	}
	return new(pbs.ParseExitStatus(*status, ""))
}
