package httpapi

import (
	"slices"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// longestWait is how long a call waits for a job's end before the client is told to ask again.
const longestWait = 30 * time.Second

// Endings wakes the calls that wait for jobs to end. Its zero value is ready.
type Endings struct {
	mu      sync.Mutex
	waiters map[job.ID][]chan struct{}
}

// watch returns a channel that is closed when the job completes, and a function that stops the watch.
func (e *Endings) watch(id job.ID) (ended <-chan struct{}, stop func()) {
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

// Announce is called once the ends are in the view.
func (e *Endings) Announce(ended []*job.Job) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, j := range ended {
		for _, waiter := range e.waiters[j.ID] {
			close(waiter)
		}
		delete(e.waiters, j.ID)
	}
}
