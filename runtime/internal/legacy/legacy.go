// Package legacy turns the numbers and sentences of the first release into values. They are in
// its stores, run folders and ledgers, and are all that its moms hand back of a newer job.
// Each function changes its argument, which may be nil, and keeps any value that is already there.
package legacy

import (
	"cmp"
	"strings"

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
	if j.Remarks == nil {
		j.Remarks = Remarks(j.Comment)
	}
	j.Comment = ""
	Events(j.Events)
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
	if a.GivenUp != nil {
		a.Undelivered = ""
	}
	if stop := a.Stop; stop != nil {
		stop.Why = cmp.Or(stop.Why, &job.Event{Kind: job.EventText, Detail: stop.Reason})
		stop.Reason = ""
	}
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
	if r.Why != nil {
		r.Message = ""
	}
}

// Remarks stand for a comment.
func Remarks(comment string) []job.Event {
	if comment == "" {
		return nil
	}
	return []job.Event{{Kind: job.EventText, Detail: comment}}
}

// advicePrefix began the only events of the first release that may quote a script.
const advicePrefix = "qsub: "

// Events gives a kind to those that have only text.
func Events(events []job.Event) {
	for i := range events {
		e := &events[i]
		advice, isAdvice := strings.CutPrefix(e.Text, advicePrefix)
		switch {
		case e.Kind != "":
		case isAdvice && e.Source == job.FromServer:
			e.Kind, e.Detail = job.EventAdvice, advice
		default:
			e.Kind, e.Detail = job.EventText, e.Text
		}
		e.Text = ""
	}
}

func exit(status *int) *job.Exit {
	if status == nil {
		return nil
	}
	return new(pbs.ParseExitStatus(*status, ""))
}
