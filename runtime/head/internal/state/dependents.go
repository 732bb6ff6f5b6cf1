package state

import (
	"cmp"

	"github.com/torsion-hpc/torsion/runtime/head/internal/depend"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// looksPerChange is how many dependencies can be judged, and their records deleted, in the time that saving a job takes.
const looksPerChange = 8

// dependState is what only the writer knows of dependencies.
type dependState struct {
	serial     int64    // the last number given to a list or a dependency
	unmigrated []job.ID // only while loading

	// queue has, for each parent whose dependents may have an answer, the edge to go on from.
	// Settling them at once would recurse as deep as the longest chain.
	queue  []depend.Edge
	queued map[job.ID]bool // the parents that the queue has from their first edge
	// postponed are parents to look at again when a sweep ends.
	postponed []job.ID
	looks     int // spent in this batch
}

// queueDependents follows each saving of a job.
func (s *State) queueDependents(old, j *job.Job) {
	if j.Array == nil && j.Attempt == nil && j.Phase != job.Complete || !s.Graph.IsParent(j.ID) {
		return
	}
	s.queueParent(j.ID)
	if j.Array == nil || old == nil || old.Array.Cancelled.Len() == j.Array.Cancelled.Len() {
		return
	}
	next := -1 // the next element that something waits for
	for index := range j.Array.Cancelled.Minus(old.Array.Cancelled).All() {
		if index > next {
			e, ok := s.Graph.EdgeAt(depend.StartOf(j.ID.Element(index)))
			if !ok || e.On.Number() != j.ID.Number() {
				return
			}
			next, _ = e.On.Index()
		}
		if index == next {
			s.queueParent(j.ID.Element(index))
		}
	}
}

func (s *State) queueParent(id job.ID) {
	d := &s.depends
	if d.queued[id] {
		return
	}
	if d.queued == nil {
		d.queued = map[job.ID]bool{}
	}
	d.queued[id] = true
	d.queue = append(d.queue, depend.StartOf(id))
}

// mayStillSettle reports whether there are dependents to settle, and room for that in this batch.
func (s *State) mayStillSettle() bool {
	return s.dependentsDue() && s.depends.hasRoom()
}

// dependentsDue is false while a restored server waits for nodes: a dependent that
// it would cancel for a lost parent may have started since the backup.
func (s *State) dependentsDue() bool { return len(s.depends.queue) > 0 && len(s.awaited) == 0 }

func (d *dependState) hasRoom() bool { return d.looks < changesPerBatch*looksPerChange }

func (s *State) settleDependents() {
	d := &s.depends
	for s.mayStillSettle() {
		from := d.queue[0]
		d.queue = d.queue[1:]
		if from == depend.StartOf(from.On) {
			delete(d.queued, from.On)
		}
		s.settleParent(from)
	}
}

// settleParent judges one parent's edges from the given one on. If the
// batch is full first, the rest go to the back of the queue, so that other parents have their turn.
func (s *State) settleParent(from depend.Edge) {
	d, parent := &s.depends, s.Job(from.On)
	for {
		d.looks++
		e, ok := s.Graph.EdgeAt(from)
		if !ok || e.On != from.On {
			return
		}
		if !d.hasRoom() {
			d.queue = append(d.queue, e)
			return
		}
		from = e
		outcome, went := depend.Judge(e.Dependency, parent), true
		var element job.ID
		unpaired := false
		if corresponds(e.Dependency) {
			element, unpaired = s.unpaired(e, parent)
		}
		switch {
		case unpaired:
			went = s.pair(element, e.List)
		case outcome == depend.Undecided:
			from = depend.PastUndecided(e, parent)
		default:
			went = s.settleEdge(e, outcome)
		}
		if !went {
			d.postponed = append(d.postponed, e.On)
			from.List++
		}
	}
}

// settleEdge takes one step towards the end of a decided edge, and reports whether it could.
// A list's last edge stays until the last holder has gone, so that a restart can take up the work.
func (s *State) settleEdge(e depend.Edge, outcome depend.Verdict) bool {
	if outcome == depend.Met && (e.Type == job.Singleton || e.Delay > 0) {
		if s.beingHandedOut(e.List) {
			return false
		}
		if e.Type == job.Singleton && s.followSingleton(e) || e.Delay > 0 && s.delayOne(e) {
			return true
		}
	}
	// One of several is only dropped: if it is met where all must be, or impossible where any will do.
	if (outcome == depend.Met) != e.Any && s.Graph.Size(e.List) > 1 {
		s.Graph.Remove(e)
		s.write(store.Delete(records.DependKey(e.List, e.Serial)))
		return true
	}
	id, _ := s.Graph.FirstHolder(e.List)
	if s.beingDeleted(id) || s.beingHandedOut(e.List) {
		return false
	}
	s.depends.looks += looksPerChange
	child := edit(s.record(id))
	if outcome == depend.Impossible {
		s.cancelDependent(child, e.Dependency)
		return true
	}
	child.DependLists = withoutList(child.DependLists, e.List)
	if len(child.DependLists) == 0 {
		s.note(child, job.Event{Kind: job.EventDependenciesMet})
	}
	s.save(child)
	return true
}

// cancelDependent ends an edited job whose dependency can never be met, or holds it if it is to outlive that.
func (s *State) cancelDependent(j *job.Job, d job.Dependency) {
	if j.OutlivesDependency {
		j.Unmeetable = &d
		j.DependLists = nil
		s.save(j)
		return
	}
	s.noteAndRemark(j, s.naming(d.On, job.Event{Kind: job.EventDependencyFailed, Dependency: d.Type}))
	if a := j.Array; a != nil {
		// Elements with a record hold the list too, and are cancelled in their turn.
		a.Cancel(a.Pending, j.Remarks[0])
		takePending(a, a.Pending)
		a.FirstFailedExit = cmp.Or(a.FirstFailedExit, new(job.ExitDeleted.Exit()))
		j.DependLists = nil
	} else {
		s.complete(j, new(job.ExitDeleted.Exit()))
	}
	s.save(j, s.account(s.book().Aborted(j)))
	s.notify(j, job.NoticeAborted, j.Remarks...)
}
