package depend

import (
	"cmp"

	"github.com/torsion-hpc/torsion/runtime/job"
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
	if parent.Array != nil {
		return judgeArray(d, parent.Array)
	}
	over := parent.Phase == job.Complete
	switch {
	case d.Type == job.After && parent.Attempt != nil && parent.Attempt.Launched,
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
	next.Count++
	if parent.Array != nil && e.Count > 0 {
		have, open := tally(e.Type, parent.Array)
		next.Count = have + open + 1
	}
	return next
}
