package depend

import (
	"iter"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Jobs is what the search for a circle must know besides the graph.
type Jobs struct {
	Graph Graph
	// Record is a job's own record, or nil.
	Record func(job.ID) *job.Job
	// UnfinishedElements yields those of an array that have a record, from one index to another.
	UnfinishedElements func(array job.ID, first, last int) iter.Seq[job.ID]
	// HandOuts are the lists that are not yet in all their holders' records.
	HandOuts []HandOut
}

// HandOut is a list that is being added to the elements of an array, over several batches.
type HandOut struct {
	List job.DependList
	To   job.ID
}

// Circle finds a job through which new dependencies would make one wait, however indirectly, for itself.
// The jobs are to wait for the parents, and the followers for the jobs.
func (s Jobs) Circle(jobs, parents, followers []job.ID) (through job.ID, found bool) {
	through, found = s.waitsForAny(parents, slices.Concat(jobs, followers))
	if !found {
		through, found = s.waitsForAny(jobs, followers)
	}
	return through, found
}

// vertex is something that can wait: a job, an element or a whole array; with pending, the
// elements of an array that have no record; or else, if list is not 0, a list of dependencies.
type vertex struct {
	id      job.ID
	pending bool
	list    job.DependList
}

// waiter is what a dependency of the job holds back.
func waiter(id job.ID) vertex { return vertex{id: id, pending: id.IsArray()} }

// waitsForAny finds one of the parents that cannot end before one of the children may start.
// It searches from both ends in turn, so it costs no more than the smaller side:
// one more link of a long chain, or one more worker of a gatherer, costs little.
func (s Jobs) waitsForAny(parents, children []job.ID) (job.ID, bool) {
	if len(parents) == 0 || len(children) == 0 {
		return job.ID{}, false
	}
	var top, bottom []vertex
	named := map[vertex]job.ID{} // the parent that each of top stands for
	for _, id := range parents {
		top = append(top, vertex{id: id})
		named[vertex{id: id}] = id
		if s.isPending(id) { // which may have no edge yet, for the backward search to find it by
			top = append(top, waiter(id.Array()))
			named[waiter(id.Array())] = id
		}
	}
	for _, id := range children {
		bottom = append(bottom, waiter(id))
		if _, isElement := id.Index(); isElement { // which may have no record yet, for its array to lead to
			bottom = append(bottom, vertex{id: id.Array()})
		}
	}
	isBottom := make(map[vertex]bool, len(bottom))
	for _, v := range bottom {
		isBottom[v] = true
	}
	forward, stopForward := iter.Pull2(search(top, s.awaitedBy))
	defer stopForward()
	backward, stopBackward := iter.Pull2(search(bottom, s.waitersOf))
	defer stopBackward()
	for {
		at, origin, more := forward()
		if !more || isBottom[at] {
			return named[origin], more
		}
		at, _, more = backward()
		if parent, isTop := named[at]; !more || isTop {
			return parent, more
		}
	}
}

// search yields the starts, then the end of each step that can be taken from them, with the start that led there.
func search(starts []vertex, next func(vertex) iter.Seq[vertex]) iter.Seq2[vertex, vertex] {
	return func(yield func(at, origin vertex) bool) {
		origins := map[vertex]vertex{}
		var queue []vertex
		reach := func(at, origin vertex) bool {
			if _, seen := origins[at]; !seen {
				origins[at] = origin
				queue = append(queue, at)
			}
			return yield(at, origin)
		}
		for _, start := range starts {
			if !reach(start, start) {
				return
			}
		}
		for i := 0; i < len(queue); i++ {
			for at := range next(queue[i]) {
				if !reach(at, origins[queue[i]]) {
					return
				}
			}
		}
	}
}

// awaitedBy yields what v waits for directly.
func (s Jobs) awaitedBy(v vertex) iter.Seq[vertex] {
	return func(yield func(vertex) bool) {
		if v.list != 0 {
			for e := range s.Graph.MembersOf(v.list) {
				if !yield(vertex{id: e.On}) {
					return
				}
			}
			return
		}
		wholeArray := v.id.IsArray() && !v.pending
		for _, h := range s.HandOuts {
			holds := s.Graph.Holds(h.List, v.id) || wholeArray && h.To == v.id
			if holds && !yield(vertex{list: h.List}) {
				return
			}
		}
		switch j := s.Record(v.id); {
		case wholeArray:
			if !yield(waiter(v.id)) {
				return
			}
			for id := range s.UnfinishedElements(v.id, 0, idset.MaxID) {
				if !yield(vertex{id: id}) {
					return
				}
			}
		case j != nil:
			for _, list := range j.DependLists {
				if !yield(vertex{list: list}) {
					return
				}
			}
		case s.isPending(v.id):
			yield(waiter(v.id.Array()))
		}
	}
}

// waitersOf yields what waits directly for v.
func (s Jobs) waitersOf(v vertex) iter.Seq[vertex] {
	return func(yield func(vertex) bool) {
		if v.list != 0 {
			for id := range s.Graph.HoldersOf(v.list) {
				if !yield(waiter(id)) {
					return
				}
			}
			return
		}
		if _, isElement := v.id.Index(); (isElement || v.pending) && !yield(vertex{id: v.id.Array()}) {
			return
		}
		if !v.pending {
			for e := range s.Graph.EdgesOf(v.id) {
				if !yield(vertex{list: e.List}) {
					return
				}
			}
			return
		}
		for e := range s.Graph.edgesFrom(v.id.Element(0)) {
			if s.isPending(e.On) && !yield(vertex{id: e.On}) {
				return
			}
		}
	}
}

// isPending reports whether id is a waiting element without a record.
func (s Jobs) isPending(id job.ID) bool {
	index, isElement := id.Index()
	if !isElement {
		return false
	}
	array := s.Record(id.Array())
	return array != nil && array.Array.Pending.Has(index)
}
