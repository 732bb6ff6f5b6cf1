package httpapi

import (
	"slices"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/throttle"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// longestWait is how long a call waits for a job's end before the client is told to ask again.
const longestWait = 30 * time.Second

// Endings wakes the calls that wait for jobs to end. Its zero value is ready.
type Endings struct {
	mu      sync.Mutex
	waiters map[job.ID][]*waiter
	// large counts each user's calls that wait for many jobs.
	large throttle.Connections
}

// waiter is one call.
type waiter struct {
	// awaited is the jobs whose end has not been announced. It is guarded by Endings.mu.
	awaited map[job.ID]bool
	all     bool
	done    chan struct{}
}

// watch returns a channel that is closed when the job completes, and a function that stops the watch.
func (e *Endings) watch(id job.ID) (ended <-chan struct{}, stop func()) {
	w, stop := e.watchMany([]job.ID{id}, false)
	return w.done, stop
}

// watchMany is watch for the first of the jobs to complete, or for all of them.
func (e *Endings) watchMany(ids []job.ID, all bool) (w *waiter, stop func()) {
	w = &waiter{awaited: make(map[job.ID]bool, len(ids)), all: all, done: make(chan struct{})}
	for _, id := range ids {
		w.awaited[id] = true
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.waiters == nil {
		e.waiters = map[job.ID][]*waiter{}
	}
	for id := range w.awaited {
		e.waiters[id] = append(e.waiters[id], w)
	}
	return w, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		for id := range w.awaited {
			e.forget(w, id)
		}
	}
}

func (e *Endings) forget(w *waiter, id job.ID) {
	e.waiters[id] = slices.DeleteFunc(e.waiters[id], func(other *waiter) bool { return other == w })
	if len(e.waiters[id]) == 0 {
		delete(e.waiters, id)
	}
}

// tell is Announce for one waiter, which has found out by itself.
func (e *Endings) tell(w *waiter, ended []job.ID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, id := range ended {
		e.forget(w, id)
		w.note(id)
	}
}

func (w *waiter) note(ended job.ID) {
	delete(w.awaited, ended)
	if w.all && len(w.awaited) > 0 {
		return
	}
	select {
	case <-w.done:
	default:
		close(w.done)
	}
}

// Announce is called once the ends are in the view.
func (e *Endings) Announce(ended []*job.Job) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, j := range ended {
		for _, w := range e.waiters[j.ID] {
			w.note(j.ID)
		}
		delete(e.waiters, j.ID)
	}
}
