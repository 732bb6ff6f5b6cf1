package query

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
)

// joiningLater is the estimate for a job that joins the line by one time, and probably by another.
// It has no likely start while its queue is stopped, or if it is an element that must then wait for others.
func (r reporter) joiningLater(joins, likelyJoins time.Time, basis string, element sched.Element) *api.Estimate {
	e := r.startAlone(joins, basis, element)
	queue := r.Settings.Spec.Queues[element.Array.Credentials[sched.Queue]]
	if element.Ahead == 0 && queue.Started && !e.Start.IsZero() {
		e.Likely = earlier(r.startAlone(likelyJoins, basis, element).Start, e.Start)
	}
	return e
}

// startAlone adds to the time when a job joins the line what reservations and the elements ahead of it take.
func (r reporter) startAlone(joins time.Time, basis string, element sched.Element) *api.Estimate {
	if element.Ahead == 0 {
		return r.afterReservations(joins, basis, element)
	}
	e := r.snapshot.EstimateAlone(sched.At(joins), element)
	switch {
	case e.Start >= sched.Unknown:
		return &api.Estimate{Basis: withoutEnd}
	case e.AtLeast:
		basis = tooManyAhead
	case e.Start > sched.At(joins):
		basis += ", after the elements ahead of it"
	}
	return &api.Estimate{Start: r.LastPass.Policy.Date(e.Start), Basis: basis}
}

// afterReservations keeps to joins if the nodes as they are now give no date, since they may have changed by then.
func (r reporter) afterReservations(joins time.Time, basis string, element sched.Element) *api.Estimate {
	if len(r.snapshot.Reservations) > 0 && !r.Reindexing {
		e := r.snapshot.EstimateAlone(sched.At(joins), element)
		if e.Dated() && e.Start > sched.At(joins) {
			return &api.Estimate{Start: r.LastPass.Policy.Date(e.Start), Basis: basis + ", once its nodes are open to it"}
		}
	}
	return &api.Estimate{Start: joins.In(r.now.Location()), Basis: basis}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
