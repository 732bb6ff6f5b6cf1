package feed

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Entry is an event, with what decides who may see it. It keeps none of the job's record in memory.
type Entry struct {
	api.Event
	Account string
	// After is the place that follows it.
	After Cursor
}

func (e *Entry) size() int {
	const pointedTo, perRange = 64, 16
	return int(unsafe.Sizeof(*e)) + pointedTo + len(e.Name) + len(e.Account) + perRange*e.Indices.Ranges()
}

// appendEntries adds the events that a change amounts to, which may be none.
func appendEntries(entries []*Entry, c state.Change) []*Entry {
	old, j := c.Old, c.New
	add := func(kind api.EventKind) *Entry {
		e := newEntry(kind, j)
		entries = append(entries, e)
		return e
	}
	if old == nil {
		submitted := add(api.EventSubmitted)
		if j.Array != nil {
			submitted.Indices = j.Array.Indices
		}
		if j.Phase == job.Waiting {
			return entries
		}
		// A restored server has learnt of it from a node.
		submitted.State = job.StateQueued
		old = &job.Job{Phase: job.Waiting, Options: job.Options{Queue: j.Queue}}
	}
	if old.Queue != j.Queue {
		add(api.EventMoved).FromQueue = old.Queue
	}
	if old.Array != nil && j.Array != nil {
		for _, change := range pendingChanges(old.Array, j.Array) {
			add(change.kind).Indices = change.indices
		}
	}
	switch kind := kindOf(old, j); kind {
	case "":
	case api.EventEnded, api.EventDeleted:
		add(kind).setExit(j.Exit)
	case api.EventRequeued:
		e := add(kind)
		if j.Attempt != nil && j.Attempt.Result != nil {
			e.setExit(&j.Attempt.Result.Exit)
		}
	default:
		add(kind)
	}
	return entries
}

func newEntry(kind api.EventKind, j *job.Job) *Entry {
	e := &Entry{Account: j.Account, Event: api.Event{
		Kind: kind, Time: j.Modified, ID: new(j.ID), Name: strings.Clone(j.Name), Owner: j.Owner, Queue: j.Queue,
		State: j.State(j.Modified), Holds: j.AllHolds(),
	}}
	if j.Attempt != nil {
		e.Attempt = j.Attempt.Number
	}
	if j.Phase == job.Complete && kind != api.EventEnded && kind != api.EventDeleted {
		e.State = job.StateQueued // only the last event of a job says that it is over
	}
	return e
}

func (e *Entry) setExit(exit *job.Exit) {
	if exit != nil {
		e.Exit = new(*exit)
		e.ExitStatus = wording.ExitStatus(exit)
	}
}

// kindOf names a change of a job's own state or holds. It is empty if there is none.
func kindOf(old, j *job.Job) api.EventKind {
	// Each as it was stored, so that a start time that has come is a change.
	was, is := old.State(old.Modified), j.State(j.Modified)
	switch {
	case old.Phase == job.Complete && j.Phase == job.Complete:
		return ""
	case j.Phase == job.Complete && wasDeleted(j):
		return api.EventDeleted
	case j.Phase == job.Complete:
		return api.EventEnded
	case j.Phase == job.Waiting && old.Phase != job.Waiting:
		return api.EventRequeued
	case j.Phase == job.Active && old.Phase != job.Active,
		j.Array != nil && old.Array != nil && j.Array.Started > 0 && old.Array.Started == 0:
		return api.EventStarted
	case is != was && is == job.StateExiting:
		return api.EventExiting
	case is != was && is == job.StateSuspended:
		return api.EventSuspended
	case is != was && was == job.StateSuspended:
		return api.EventResumed
	case j.AllHolds()&^old.AllHolds() != 0:
		return api.EventHeld
	case j.AllHolds() != old.AllHolds():
		return api.EventReleased
	case is != was:
		return api.EventChanged
	}
	return ""
}

// wasDeleted is for a complete job. One whose dependency failed counts, since it never ran.
func wasDeleted(j *job.Job) bool {
	if j.Array == nil {
		return j.Exit == nil || j.Exit.Kind == job.ExitDeleted
	}
	asAWhole := slices.ContainsFunc(j.Remarks, func(e job.Event) bool { return e.Kind == job.EventDeleted })
	return !j.Succeeded() && (asAWhole || j.Array.Started == 0)
}

type pendingChange struct {
	kind    api.EventKind
	indices idset.Set
}

// pendingChanges is what has happened to the elements without a record. A million of them make one event.
func pendingChanges(old, a *job.Array) (changes []pendingChange) {
	add := func(kind api.EventKind, indices idset.Set) {
		if !indices.IsZero() {
			changes = append(changes, pendingChange{kind, indices})
		}
	}
	if a.Cancelled.Len() != old.Cancelled.Len() {
		add(api.EventElementsDeleted, a.Cancelled.Minus(old.Cancelled))
	}
	if len(a.Held) > 0 || len(old.Held) > 0 {
		add(api.EventElementsHeld, heldOnlyIn(a, old))
		add(api.EventElementsReleased, heldOnlyIn(old, a).Intersect(a.Pending))
	}
	return changes
}

// heldOnlyIn is the elements that have a hold in a which they lack in b.
func heldOnlyIn(a, b *job.Array) (all idset.Set) {
	for _, h := range a.Held {
		indices := h.Indices
		for _, other := range b.Held {
			if other.Hold == h.Hold {
				indices = indices.Minus(other.Indices)
			}
		}
		all = all.Union(indices)
	}
	return all
}
