package job

import (
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/idset"
)

// Bounds on an array's Deletions, since its record is written whole at each change.
const (
	maxDeletions      = 64
	maxDeletionRanges = 50_000
)

// Deletion is when and why some pending elements of an array were deleted.
type Deletion struct {
	Indices idset.Set `json:"indices"`
	Why     Event     `json:"why"`
	// Began is before the time of Why if several deletions have been joined.
	Began time.Time `json:"began"`
}

// Cancel records the deletion of pending elements. The caller takes them out of Pending.
func (a *Array) Cancel(indices idset.Set, why Event) {
	if indices.IsZero() {
		return
	}
	a.Cancelled = a.Cancelled.Union(indices)
	// A published record may share the list.
	list := append(slices.Clone(a.Deletions), Deletion{indices, why, why.Time})
	for len(list) > maxDeletions || len(list) > 1 && rangesOf(list) > maxDeletionRanges {
		i := closestPair(list)
		list = slices.Replace(list, i, i+2, joined(list[i], list[i+1]))
	}
	a.Deletions = list
}

// deletionOf is nil for an element that is not cancelled, or was by a release that kept no Deletions.
func (a *Array) deletionOf(index int) *Event {
	for i := range a.Deletions {
		if a.Deletions[i].Indices.Has(index) {
			return &a.Deletions[i].Why
		}
	}
	return nil
}

func rangesOf(list []Deletion) (n int) {
	for i := range list {
		n += list[i].Indices.Ranges()
	}
	return n
}

// closestPair is the first of the two neighbours that lose least by being joined.
func closestPair(list []Deletion) (best int) {
	loss := func(i int) time.Duration {
		span := list[i+1].Why.Time.Sub(list[i].Began).Abs()
		if !sameCause(&list[i].Why, &list[i+1].Why) {
			span += 365 * 24 * time.Hour
		}
		return span
	}
	for i := range len(list) - 1 {
		if loss(i) < loss(best) {
			best = i
		}
	}
	return best
}

func sameCause(a, b *Event) bool { return a.Kind == b.Kind && a.By == b.By && a.Detail == b.Detail }

// joined has the later time, and of the cause only what holds for both.
func joined(earlier, later Deletion) Deletion {
	why := later.Why
	if !sameCause(&earlier.Why, &why) {
		why = Event{Time: why.Time, Source: why.Source, Kind: EventDeleted}
		if earlier.Why.By == later.Why.By {
			why.By = later.Why.By
		}
	}
	return Deletion{earlier.Indices.Union(later.Indices), why, earlier.Began}
}
