package feed

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Filter selects events. An empty list selects all.
type Filter struct {
	Owners, Queues []string
	// ids is by the job's number.
	ids map[int64][]job.ID
}

// AddID selects a job, an array with its elements, or one element.
func (f *Filter) AddID(id job.ID) {
	if f.ids == nil {
		f.ids = map[int64][]job.ID{}
	}
	f.ids[id.Number()] = append(f.ids[id.Number()], id)
}

// Matches reports whether the event is selected. A move is in both of its queues.
func (f *Filter) Matches(e *api.Event) bool {
	switch {
	case len(f.Owners) > 0 && !slices.Contains(f.Owners, e.Owner):
		return false
	case len(f.Queues) > 0 && !slices.Contains(f.Queues, e.Queue) && !slices.Contains(f.Queues, e.FromQueue):
		return false
	}
	return f.ids == nil || slices.ContainsFunc(f.ids[e.ID.Number()], func(id job.ID) bool { return concerns(e, id) })
}

// concerns is for an id with the event's number. An element without a record shares its array's holds and queue.
func concerns(e *api.Event, id job.ID) bool {
	index, isElement := id.Index()
	switch {
	case !isElement || *e.ID == id:
		return true
	case !e.ID.IsArray():
		return false
	case !e.Indices.IsZero():
		return e.Indices.Has(index)
	}
	return e.Kind == api.EventHeld || e.Kind == api.EventReleased || e.Kind == api.EventMoved
}
