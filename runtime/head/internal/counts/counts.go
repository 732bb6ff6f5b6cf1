// Package counts keeps the totals of the jobs that qstat lists, so that no reader need visit them all.
//
// It follows the records alone. What also depends on the scheduler, the configuration or the clock is
// equal within a class of alike jobs, so a reader works it out for one job of each.
package counts

import (
	"github.com/google/btree"

	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Counts has one writer. Readers take a Clone.
type Counts struct {
	states  *btree.BTreeG[states]
	classes *btree.BTreeG[Class]
	pages   *btree.BTreeG[page]
	scratch *job.Job // the writer's
}

// A change copies a path of each tree, so their nodes are small.
const treeDegree = 8

// New has no jobs.
func New() Counts {
	return Counts{
		states:  btree.NewG(treeDegree, states.less),
		classes: btree.NewG(treeDegree, func(a, b Class) bool { return a.Key < b.Key }),
		pages:   btree.NewG(treeDegree, page.less),
		scratch: new(job.Job),
	}
}

// Clone is a copy to read, which later changes do not reach. It shares what they leave alone.
func (c Counts) Clone() Counts {
	return Counts{states: c.states.Clone(), classes: c.classes.Clone(), pages: c.pages.Clone()}
}

// Replace counts a record in place of an old one. Either may be nil.
func (c Counts) Replace(old, next *packed.Job) {
	before, after := c.entryOf(old), c.entryOf(next)
	if before.states != after.states {
		c.addStates(before.states, -1)
		c.addStates(after.states, +1)
	}
	if before.class != after.class || before.member != after.member {
		c.leave(before.class, before.member)
		c.join(after.class, after.member)
	}
}

// entry is what one record adds to the counts.
type entry struct {
	states states
	class  Class
	member member
}

// entryOf reads the packed form, and not the job that it was made of, so that a record takes away exactly what it added.
func (c Counts) entryOf(p *packed.Job) entry {
	if p == nil {
		return entry{}
	}
	j := p.UnpackInto(c.scratch)
	return entry{statesOf(j), ClassOf(j), memberOf(j)}
}
