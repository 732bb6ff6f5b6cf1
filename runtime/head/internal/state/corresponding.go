package state

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/depend"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// An array with AfterCorresponding at first waits for the success of the whole other array. Then, over as many
// batches as it takes, each element that has a counterpart gets a record, and waits for that alone.
// So no element starts early, wherever a crash falls.

// maxCorresponding bounds an array's elements times its dependencies, each of which becomes a record.
const maxCorresponding = 100_000

// maxFailedRanges bounds Array.FailedIndices, and with it the size of the array's record.
const maxFailedRanges = 1000

func corresponds(d job.Dependency) bool { return d.Type == job.AfterCorresponding }

func checkCorresponding(j *job.Job, depends []job.Dependency) error {
	if j.Size()*len(depends) > maxCorresponding && slices.ContainsFunc(depends, corresponds) {
		return refusal.Errorf(refusal.BadDependency, "with aftercorr, elements times dependencies may be at most %d", maxCorresponding)
	}
	return nil
}

// noteFailure keeps an edited array's FailedIndices.
func noteFailure(a *job.Array, e *job.Job) {
	if index, _ := e.ID.Index(); e.Phase == job.Complete && !e.Succeeded() && a.FailedIndices.Ranges() < maxFailedRanges {
		a.FailedIndices = a.FailedIndices.Union(idset.Of(index))
	}
}

// unpaired finds an element that still waits for the whole of the edge's parent, although it has a counterpart.
func (s *State) unpaired(e depend.Edge, parent *job.Job) (job.ID, bool) {
	if parent == nil || parent.Array == nil {
		return job.ID{}, false
	}
	for id := range s.Graph.HoldersOf(e.List) {
		s.depends.looks++
		if index, isElement := id.Index(); isElement && parent.Array.Indices.Has(index) {
			return id, true
		}
		if !id.IsArray() {
			continue
		}
		if j := s.record(id); j != nil && j.Awaited == 0 {
			for index := range j.Array.Pending.Intersect(parent.Array.Indices).All() {
				return id.Element(index), true
			}
		}
	}
	return job.ID{}, false
}

// pair gives an element its own copy of a list, with counterparts in place of arrays. It reports whether it could.
func (s *State) pair(id job.ID, list job.DependList) bool {
	if s.checkNoSweep(id) != nil || s.beingDeleted(id) {
		return false
	}
	j := edit(s.Job(id))
	index, _ := id.Index()
	var l linkage
	for e := range s.Graph.MembersOf(list) {
		d, parent := e.Dependency, s.Job(e.On)
		if corresponds(d) && parent != nil && parent.Array != nil && parent.Array.Indices.Has(index) {
			d.Type = job.AfterOK
			d.On, parent = s.counterpart(parent, index)
		}
		l.judge(d, parent)
		s.depends.looks += looksPerChange
	}
	l.conclude()
	j.DependLists = withoutList(j.DependLists, list)
	// The new list must not be mistaken for the old one, which this element may be the last to hold.
	if len(l.unmet) > 0 && l.doom == nil {
		l.list = s.newList([]job.ID{id})
		s.addDependencies(l.list, l.unmet)
	}
	s.saveLinked(j, l)
	if array := s.record(id.Array()); array.Array.Pending.IsZero() && slices.Contains(array.DependLists, list) {
		array = edit(array)
		array.DependLists = withoutList(array.DependLists, list)
		s.save(array)
	}
	return true
}

// counterpart is an array's element. For one that has left qstat it makes up the end, or gives the whole array if that is not known.
func (s *State) counterpart(array *job.Job, index int) (job.ID, *job.Job) {
	id, a := array.ID.Element(index), array.Array
	switch j := s.Job(id); {
	case j != nil:
		return id, j
	case a.FailedIndices.Has(index):
		return id, &job.Job{ID: id, Phase: job.Complete}
	case a.FailedIndices.Len() == a.Failed:
		return id, &job.Job{ID: id, Phase: job.Complete, Exit: &job.Exit{}}
	}
	return array.ID, array
}
