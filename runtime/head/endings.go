package head

import (
	"slices"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// longestWait is how long a call waits for a job's end before the client is told to ask again.
const longestWait = 30 * time.Second

// endings wakes those who wait for jobs to end.
type endings struct {
	mu      sync.Mutex
	waiters map[job.ID][]chan struct{}
}

// watch returns a channel that is closed when the job completes, and a function that stops the watch.
func (e *endings) watch(id job.ID) (ended <-chan struct{}, stop func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.waiters == nil {
		e.waiters = map[job.ID][]chan struct{}{}
	}
	waiter := make(chan struct{})
	e.waiters[id] = append(e.waiters[id], waiter)
	return waiter, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.waiters[id] = slices.DeleteFunc(e.waiters[id], func(w chan struct{}) bool { return w == waiter })
		if len(e.waiters[id]) == 0 {
			delete(e.waiters, id)
		}
	}
}

func (e *endings) announce(ended []*job.Job) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, j := range ended {
		for _, waiter := range e.waiters[j.ID] {
			close(waiter)
		}
		delete(e.waiters, j.ID)
	}
}

func (s *server) awaitEnd(r request, _ *api.None) (api.Job, error) {
	id, err := r.jobID()
	if err != nil {
		return api.Job{}, err
	}
	// Watch before looking, or an end in between would be missed.
	ended, stop := s.endings.watch(id)
	defer stop()
	r.view = s.view.Load()
	j, err := s.visibleJob(r, id.String(), true)
	if err == nil && j.Phase != job.Complete {
		r.leave()
		r.view = nil // thousands may wait, each with a view of its own
		select {
		case <-ended:
		case <-r.Context().Done():
		case <-time.After(longestWait):
		}
		r.view = s.view.Load()
		j, err = s.visibleJob(r, id.String(), true)
	}
	if err != nil {
		return api.Job{}, err
	}
	return s.describe(r, api.JobQuery{}, j, time.Now()), nil
}
