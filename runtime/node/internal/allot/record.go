package allot

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/step"
)

// Record numbers an attempt's steps, and keeps the first and the latest of them. The zero value is empty.
type Record struct {
	next    int
	entries []entry
	size    int
}

type entry struct {
	number int
	line   job.Steps
}

// Begin adds a step.
func (r *Record) Begin(name string, shares []step.Share, now time.Time) job.Step {
	s := job.Step{Number: r.next, Name: name, Started: now}
	r.next++
	var parts []int
	for _, share := range shares {
		parts = append(parts, share.Part)
		s.Tasks += share.Tasks
		s.Procs += share.Procs.Len()
	}
	s.Parts = idset.Of(parts...)
	r.entries = append(r.entries, entry{number: s.Number})
	r.Update(s)
	return s
}

// Update replaces a step, if it is still kept.
func (r *Record) Update(s job.Step) {
	i, kept := slices.BinarySearchFunc(r.entries, s.Number, func(e entry, number int) int { return cmp.Compare(e.number, number) })
	if !kept {
		return
	}
	line := s.Line()
	r.size += len(line) - len(r.entries[i].line)
	r.entries[i].line = line
	for len(r.entries) > job.MaxSteps || r.size > job.MaxStepsSize {
		middle := len(r.entries) / 2
		r.size -= len(r.entries[middle].line)
		r.entries = slices.Delete(r.entries, middle, middle+1)
	}
}

// Size is the length of Steps.
func (r *Record) Size() int { return r.size }

// Steps is the record as the job has it.
func (r *Record) Steps() job.Steps {
	var text strings.Builder
	text.Grow(r.size)
	for _, e := range r.entries {
		text.WriteString(string(e.line))
	}
	return job.Steps(text.String())
}
