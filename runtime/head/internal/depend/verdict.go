package depend

import (
	"cmp"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Verdict is what is known of a dependency.
type Verdict int

// The verdicts.
const (
	Undecided Verdict = iota
	Met
	Impossible
)

// Judge decides a dependency by the parent's record, which is nil if it is gone for good.
func Judge(d job.Dependency, parent *job.Job) Verdict {
	if parent == nil {
		return Impossible
	}
	switch d.Type {
	case job.AfterCorresponding: // for those elements that have no counterpart
		d.Type = job.AfterOK
	case job.Singleton:
		d.Type = job.AfterAny
	}
	if parent.Array != nil {
		return judgeArray(d, parent.Array)
	}
	over := parent.Phase == job.Complete
	switch {
	case (d.Type == job.After || d.Type == job.AfterBegun) && parent.Attempt != nil && parent.Attempt.Launched,
		d.Type == job.AfterBegun && over,
		d.Type == job.AfterFailure && over && !parent.Succeeded(),
		d.Type == job.AfterOK && parent.Succeeded(),
		d.Type == job.AfterNotOK && parent.Exit != nil && !parent.Succeeded(),
		d.Type == job.AfterAny && over:
		return Met
	case over:
		return Impossible
	}
	return Undecided
}

// judgeArray wants the condition of every element, or of d.Count of them.
func judgeArray(d job.Dependency, a *job.Array) Verdict {
	have, open := tally(d.Type, a)
	switch {
	case d.Type == job.AfterBegun && open == a.Running:
		return Met
	case d.Type == job.AfterBegun, d.Type == job.AfterFailure && open > 0:
		return Undecided
	case d.Type == job.AfterFailure && a.Succeeded < a.Indices.Len():
		return Met
	case d.Type == job.AfterFailure:
		return Impossible
	}
	switch need := cmp.Or(d.Count, a.Indices.Len()); {
	case have >= need:
		return Met
	case have+open < need:
		return Impossible
	}
	return Undecided
}

// tally counts the elements that meet a condition, and those that still may.
func tally(kind job.DependType, a *job.Array) (have, open int) {
	open = a.Pending.Len() + a.Unfinished
	switch kind {
	case job.After:
		return a.Started, open - a.Running
	case job.AfterOK:
		return a.Succeeded, open
	case job.AfterNotOK:
		return a.Failed, open
	}
	return a.Indices.Len() - open, open
}

// PastUndecided skips the edges that must be undecided if e is. Without
// it, each element's end would cost as much as its array has dependents.
func PastUndecided(e Edge, parent *job.Job) Edge {
	next := Edge{Dependency: e.Dependency}
	if e.Type == job.AfterCorresponding { // each list has its own elements to pair
		next.List = e.List + 1
		return next
	}
	next.Count++
	if parent.Array != nil && e.Count > 0 {
		have, open := tally(e.Type, parent.Array)
		next.Count = have + open + 1
	}
	return next
}

// IsAfter reports whether a kind makes the job that has it wait for another.
func IsAfter(kind job.DependType) bool { return strings.HasPrefix(string(kind), string(job.After)) }

// MaxDelay bounds a dependency's.
const MaxDelay = resource.MaxDuration

// MetAt is when a met dependency's delay ends, or zero if it has none.
func MetAt(d job.Dependency, parent *job.Job) time.Time {
	switch {
	case d.Delay == 0:
		return time.Time{}
	case parent.Attempt != nil:
		return parent.Attempt.Started.Add(d.Delay.Std())
	}
	return parent.Modified.Add(d.Delay.Std())
}
