package state

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/google/btree"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// Unmet dependencies are kept in lists, apart from the jobs that wait for them. A job's record
// names its lists, and an array shares its lists with its elements. So meeting or adding one
// dependency costs the same however many others there are, and however many elements wait.
//
// A list is never empty, and all its holders have one job number.

// graph indexes the lists. Like the rest of a View, it is cloned for nothing.
type graph struct {
	lists   *btree.BTreeG[listSize]
	members *btree.BTreeG[edge] // by list, in the order of their adding
	edges   *btree.BTreeG[edge] // by parent
	holders *btree.BTreeG[holder]
}

type listSize struct {
	list job.DependList
	size int
}

// edge is one dependency of a list.
type edge struct {
	job.Dependency
	list   job.DependList
	serial int64
}

// holder says that a job waits for a list.
type holder struct {
	list job.DependList
	id   job.ID
}

func newGraph() graph {
	return graph{
		lists: btree.NewG(treeDegree, func(a, b listSize) bool { return a.list < b.list }),
		members: btree.NewG(treeDegree, func(a, b edge) bool {
			return cmp.Or(cmp.Compare(a.list, b.list), cmp.Compare(a.serial, b.serial)) < 0
		}),
		edges: btree.NewG(treeDegree, func(a, b edge) bool {
			if a.On != b.On {
				return a.On.Compare(b.On) < 0
			}
			return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Count, b.Count), cmp.Compare(a.list, b.list)) < 0
		}),
		holders: btree.NewG(treeDegree, func(a, b holder) bool {
			return cmp.Or(cmp.Compare(a.list, b.list), a.id.Compare(b.id)) < 0
		}),
	}
}

func (g graph) clone() graph {
	return graph{g.lists.Clone(), g.members.Clone(), g.edges.Clone(), g.holders.Clone()}
}

func (g graph) add(e edge) {
	g.members.ReplaceOrInsert(e)
	g.edges.ReplaceOrInsert(e)
	g.lists.ReplaceOrInsert(listSize{e.list, g.size(e.list) + 1})
}

func (g graph) remove(e edge) {
	g.members.Delete(e)
	g.edges.Delete(e)
	if left := g.size(e.list) - 1; left > 0 {
		g.lists.ReplaceOrInsert(listSize{e.list, left})
	} else {
		g.lists.Delete(listSize{list: e.list})
	}
}

// size counts the dependencies in the lists.
func (g graph) size(lists ...job.DependList) (n int) {
	for _, list := range lists {
		found, _ := g.lists.Get(listSize{list: list})
		n += found.size
	}
	return n
}

func (g graph) membersOf(lists ...job.DependList) iter.Seq[edge] {
	return func(yield func(edge) bool) {
		more := true
		for i := 0; more && i < len(lists); i++ {
			g.members.AscendRange(edge{list: lists[i]}, edge{list: lists[i] + 1}, func(e edge) bool {
				more = yield(e)
				return more
			})
		}
	}
}

// holdersOf yields them in the order of ids, so an array comes before its elements.
func (g graph) holdersOf(list job.DependList) iter.Seq[job.ID] {
	return func(yield func(job.ID) bool) {
		g.holders.AscendRange(holder{list: list}, holder{list: list + 1}, func(h holder) bool { return yield(h.id) })
	}
}

func (g graph) firstHolder(list job.DependList) (job.ID, bool) {
	for id := range g.holdersOf(list) {
		return id, true
	}
	return job.ID{}, false
}

// startOf sorts before every edge of the parent.
func startOf(parent job.ID) edge {
	return edge{Dependency: job.Dependency{On: parent, Count: math.MinInt}}
}

// edgeAt finds the first edge that does not sort before from, whichever its parent.
func (g graph) edgeAt(from edge) (found edge, ok bool) {
	g.edges.AscendGreaterOrEqual(from, func(e edge) bool {
		found, ok = e, true
		return false
	})
	return found, ok
}

// edgesFrom yields the edges of the parents from first on that have its job number.
func (g graph) edgesFrom(first job.ID) iter.Seq[edge] {
	return func(yield func(edge) bool) {
		g.edges.AscendRange(startOf(first), startOf(job.NewID(first.Number()+1)), yield)
	}
}

func (g graph) edgesOf(parent job.ID) iter.Seq[edge] {
	return func(yield func(edge) bool) {
		g.edges.AscendGreaterOrEqual(startOf(parent), func(e edge) bool { return e.On == parent && yield(e) })
	}
}

// isParent reports whether something waits for the job or, if it is an array, for one of its elements.
func (g graph) isParent(id job.ID) bool {
	e, ok := g.edgeAt(startOf(id))
	return ok && (e.On == id || id.IsArray() && e.On.Number() == id.Number())
}

// Depends lists the dependencies that a job still waits for.
func (v *View) Depends(j *job.Job) (depends []job.Dependency) {
	if j.Phase != job.Waiting || len(j.DependLists) == 0 {
		return nil
	}
	seen := map[job.Dependency]bool{}
	for e := range v.graph.membersOf(j.DependLists...) {
		if !seen[e.Dependency] {
			seen[e.Dependency] = true
			depends = append(depends, e.Dependency)
		}
	}
	return depends
}

// Dependents lists the jobs that wait for a job, as TORQUE's mirror entries. An array stands for its elements.
func (v *View) Dependents(id job.ID) (mirror []job.Dependency) {
	for e := range v.graph.edgesOf(id) {
		for child := range v.graph.holdersOf(e.list) {
			mirror = append(mirror, job.Dependency{Type: job.Before + e.Type[len(job.After):], On: child, Count: e.Count})
			if child.IsArray() {
				break
			}
		}
	}
	slices.SortStableFunc(mirror, func(a, b job.Dependency) int { return a.On.Compare(b.On) })
	return slices.Compact(mirror)
}

// describeDependencies names the first few of a job's.
func (v *View) describeDependencies(j *job.Job) string {
	const most = 4
	var named []string
	for e := range v.graph.membersOf(j.DependLists...) {
		if len(named) == most {
			named = append(named, fmt.Sprintf("%d more", v.graph.size(j.DependLists...)-most))
			break
		}
		named = append(named, fmt.Sprintf("%s (%s)", e.On, e.Type))
	}
	return "it depends on job " + strings.Join(named, ", ")
}

// CountDepends is at least the length of Depends, and costs less.
func (v *View) CountDepends(j *job.Job) int { return v.graph.size(j.DependLists...) }
