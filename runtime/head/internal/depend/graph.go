// Package depend is the graph of unmet dependencies between jobs, with the rules that decide a
// dependency and the search that finds a circle.
//
// Unmet dependencies are kept in lists, apart from the jobs that wait for them. A job's record
// names its lists, and an array shares its lists with its elements. So meeting or adding one
// dependency costs the same however many others there are, and however many elements wait.
//
// A list is never empty, and all its holders have one job number.
package depend

import (
	"cmp"
	"iter"
	"math"

	"github.com/google/btree"

	"github.com/torsion-hpc/torsion/runtime/job"
)

const treeDegree = 16

// Graph indexes the lists. A clone shares what has not changed, so it costs nothing.
type Graph struct {
	lists   *btree.BTreeG[listSize]
	members *btree.BTreeG[Edge] // by list, in the order of their adding
	edges   *btree.BTreeG[Edge] // by parent
	holders *btree.BTreeG[holder]
}

type listSize struct {
	list job.DependList
	size int
}

// Edge is one dependency of a list.
type Edge struct {
	job.Dependency
	List   job.DependList
	Serial int64 // orders the list
}

// holder says that a job waits for a list.
type holder struct {
	list job.DependList
	id   job.ID
}

// NewGraph has no lists.
func NewGraph() Graph {
	return Graph{
		lists: btree.NewG(treeDegree, func(a, b listSize) bool { return a.list < b.list }),
		members: btree.NewG(treeDegree, func(a, b Edge) bool {
			return cmp.Or(cmp.Compare(a.List, b.List), cmp.Compare(a.Serial, b.Serial)) < 0
		}),
		edges: btree.NewG(treeDegree, func(a, b Edge) bool {
			if a.On != b.On {
				return a.On.Compare(b.On) < 0
			}
			return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Count, b.Count), cmp.Compare(a.List, b.List)) < 0
		}),
		holders: btree.NewG(treeDegree, func(a, b holder) bool {
			return cmp.Or(cmp.Compare(a.list, b.list), a.id.Compare(b.id)) < 0
		}),
	}
}

// Clone is a graph that later changes of g do not reach.
func (g Graph) Clone() Graph {
	return Graph{g.lists.Clone(), g.members.Clone(), g.edges.Clone(), g.holders.Clone()}
}

// Add puts a dependency in its list.
func (g Graph) Add(e Edge) {
	g.members.ReplaceOrInsert(e)
	g.edges.ReplaceOrInsert(e)
	g.lists.ReplaceOrInsert(listSize{e.List, g.Size(e.List) + 1})
}

// Remove takes a dependency from its list.
func (g Graph) Remove(e Edge) {
	g.members.Delete(e)
	g.edges.Delete(e)
	if left := g.Size(e.List) - 1; left > 0 {
		g.lists.ReplaceOrInsert(listSize{e.List, left})
	} else {
		g.lists.Delete(listSize{list: e.List})
	}
}

// Size counts the dependencies in the lists.
func (g Graph) Size(lists ...job.DependList) (n int) {
	for _, list := range lists {
		found, _ := g.lists.Get(listSize{list: list})
		n += found.size
	}
	return n
}

// MembersOf yields the lists' dependencies in the order of their adding.
func (g Graph) MembersOf(lists ...job.DependList) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		more := true
		for i := 0; more && i < len(lists); i++ {
			g.members.AscendRange(Edge{List: lists[i]}, Edge{List: lists[i] + 1}, func(e Edge) bool {
				more = yield(e)
				return more
			})
		}
	}
}

// HoldersOf yields the jobs that wait for a list in the order of ids, so an array comes before its elements.
func (g Graph) HoldersOf(list job.DependList) iter.Seq[job.ID] {
	return func(yield func(job.ID) bool) {
		g.holders.AscendRange(holder{list: list}, holder{list: list + 1}, func(h holder) bool { return yield(h.id) })
	}
}

// FirstHolder is the lowest id that waits for a list, if any does.
func (g Graph) FirstHolder(list job.DependList) (job.ID, bool) {
	for id := range g.HoldersOf(list) {
		return id, true
	}
	return job.ID{}, false
}

// StartOf sorts before every edge of the parent.
func StartOf(parent job.ID) Edge {
	return Edge{Dependency: job.Dependency{On: parent, Count: math.MinInt}}
}

// EdgeAt finds the first edge that does not sort before from, whichever its parent.
func (g Graph) EdgeAt(from Edge) (found Edge, ok bool) {
	g.edges.AscendGreaterOrEqual(from, func(e Edge) bool {
		found, ok = e, true
		return false
	})
	return found, ok
}

// edgesFrom yields the edges of the parents from first on that have its job number.
func (g Graph) edgesFrom(first job.ID) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		g.edges.AscendRange(StartOf(first), StartOf(job.NewID(first.Number()+1)), yield)
	}
}

// EdgesOf yields the dependencies on a job.
func (g Graph) EdgesOf(parent job.ID) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		g.edges.AscendGreaterOrEqual(StartOf(parent), func(e Edge) bool { return e.On == parent && yield(e) })
	}
}

// IsParent reports whether something waits for the job or, if it is an array, for one of its elements.
func (g Graph) IsParent(id job.ID) bool {
	e, ok := g.EdgeAt(StartOf(id))
	return ok && (e.On == id || id.IsArray() && e.On.Number() == id.Number())
}

// Unmet lists the dependencies that a job still waits for.
func (g Graph) Unmet(j *job.Job) (depends []job.Dependency) {
	if j.Phase != job.Waiting || len(j.DependLists) == 0 {
		return nil
	}
	seen := map[job.Dependency]bool{}
	for e := range g.MembersOf(j.DependLists...) {
		if !seen[e.Dependency] {
			seen[e.Dependency] = true
			depends = append(depends, e.Dependency)
		}
	}
	return depends
}

// Has reports whether the edge's list has its dependency, under any serial.
func (g Graph) Has(e Edge) bool { return g.edges.Has(e) }

// Edges yields every dependency, by parent.
func (g Graph) Edges() iter.Seq[Edge] {
	return func(yield func(Edge) bool) { g.edges.Ascend(yield) }
}

// AddHolder makes a job wait for a list.
func (g Graph) AddHolder(list job.DependList, id job.ID) { g.holders.ReplaceOrInsert(holder{list, id}) }

// RemoveHolder undoes AddHolder.
func (g Graph) RemoveHolder(list job.DependList, id job.ID) { g.holders.Delete(holder{list, id}) }

// Holds reports whether a job waits for a list.
func (g Graph) Holds(list job.DependList, id job.ID) bool { return g.holders.Has(holder{list, id}) }

// Holders yields each list with each job that waits for it.
func (g Graph) Holders() iter.Seq2[job.DependList, job.ID] {
	return func(yield func(job.DependList, job.ID) bool) {
		g.holders.Ascend(func(h holder) bool { return yield(h.list, h.id) })
	}
}
