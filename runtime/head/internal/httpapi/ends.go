package httpapi

import (
	"context"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/codes"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	// A wait for more than smallWait jobs takes memory, so a user may have only largeWaits of them at once.
	smallWait  = 100
	largeWaits = 32
	// cancelledCheck is how often a wait looks for elements that were deleted before they started.
	// They have no record, so nothing announces their end.
	cancelledCheck = 250 * time.Millisecond
)

// awaitEnds waits for many jobs in one call.
func (h *Listings) awaitEnds(mux *router, r request, q *api.EndQuery) (api.Ends, error) {
	if len(q.IDs) > api.MaxAwaited {
		return api.Ends{}, api.Errorf(api.InvalidRequest, "one request waits for at most %d jobs", api.MaxAwaited)
	}
	if len(q.IDs) > smallWait {
		release, allowed := h.Endings.large.Add(r.caller.Name, largeWaits)
		if !allowed {
			return api.Ends{}, api.Errorf(api.Busy, "%s already waits for %d long lists of jobs", r.caller.Name, largeWaits)
		}
		defer release()
	}
	ids := make([]job.ID, 0, len(q.IDs))
	for _, text := range q.IDs {
		if id, err := r.view.ParseID(text); err == nil { // look reports the others
			ids = append(ids, id)
		}
	}
	// Watch before looking, or an end in between would be missed.
	w, stop := h.Endings.watchMany(ids, q.All)
	defer stop()
	ends, over, err := h.look(r, q.IDs)
	met := len(ends.Jobs) == len(q.IDs) || len(ends.Jobs) > 0 && !q.All
	if err != nil || met || q.Wait <= 0 {
		return ends, err
	}
	h.Endings.tell(w, over)
	r.leave()
	r.view = nil // thousands may wait, each with a view of its own
	ctx, cancel := context.WithTimeout(r.Context(), min(q.Wait.Std(), longestWait))
	defer cancel()
	h.sleep(ctx, w, ids)
	leave, err := mux.throttle.Resume(r.Context(), r.caller.Name)
	if err != nil {
		return api.Ends{}, api.Errorf(api.Busy, "the wait was cut short")
	}
	defer leave()
	ends, _, err = h.look(r, q.IDs)
	return ends, err
}

// look finds the jobs that have ended, or that the caller cannot wait for.
func (h *Listings) look(r request, texts []string) (ends api.Ends, over []job.ID, err error) {
	r.view = h.View()
	ends.Jobs = []api.JobEnd{}
	for _, text := range texts {
		j, err := visibleJob(h.Store, r, text, true)
		refusal := codes.Answer(err)
		switch {
		case refusal != nil && refusal.Code == api.SystemError:
			return ends, nil, err
		case refusal != nil:
			ends.Jobs = append(ends.Jobs, api.JobEnd{ID: text, Refusal: refusal})
		case j.Phase == job.Complete:
			ends.Jobs = append(ends.Jobs, endOf(text, j))
		default:
			continue
		}
		if id, err := r.view.ParseID(text); err == nil {
			over = append(over, id)
		}
	}
	return ends, over, nil
}

func endOf(text string, j *job.Job) api.JobEnd {
	end := api.JobEnd{ID: text, Exit: j.Exit, Created: j.Created, Ended: j.Ended}
	if j.Attempt != nil {
		end.Started = j.Attempt.Started
		end.Usage = j.Attempt.Usage()
	}
	return end
}

// sleep returns once the waiter is done, or the context.
func (h *Listings) sleep(ctx context.Context, w *waiter, ids []job.ID) {
	elements := elementsByArray(ids)
	var ticks <-chan time.Time
	if len(elements) > 0 {
		ticker := time.NewTicker(cancelledCheck)
		defer ticker.Stop()
		ticks = ticker.C
	}
	for {
		select {
		case <-w.done:
			return
		case <-ctx.Done():
			return
		case <-ticks:
			h.Endings.tell(w, h.takeCancelled(elements))
		}
	}
}

func elementsByArray(ids []job.ID) map[job.ID]idset.Set {
	indices := map[job.ID][]int{}
	for _, id := range ids {
		if index, isElement := id.Index(); isElement {
			indices[id.Array()] = append(indices[id.Array()], index)
		}
	}
	elements := make(map[job.ID]idset.Set, len(indices))
	for array, list := range indices {
		elements[array] = idset.Of(list...)
	}
	return elements
}

// takeCancelled removes from elements, and returns, those that will never start.
func (h *Listings) takeCancelled(elements map[job.ID]idset.Set) (cancelled []job.ID) {
	v := h.View()
	for array, indices := range elements {
		gone := indices // an array that has left qstat is over
		if j := v.Job(array); j != nil {
			gone = indices.Intersect(j.Array.Cancelled)
		}
		for index := range gone.All() {
			cancelled = append(cancelled, array.Element(index))
		}
		elements[array] = indices.Minus(gone)
	}
	return cancelled
}
