// Package interactive deletes an interactive job whose qsub has gone.
package interactive

import (
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	// abandonAfter is how long an interactive job may be without its qsub, which
	// calls again within a second of a break. A server that has just started allows more.
	abandonAfter      = 8 * time.Second
	abandonAfterStart = time.Minute
	// countdownStep is the most that a pause of the server, or a stalled commit, takes off that time.
	countdownStep = time.Second
)

// Watch knows which interactive jobs have a qsub calling for them.
type Watch struct {
	post func(func(*state.State))

	mu   sync.Mutex
	jobs map[job.ID]*callers
}

type callers struct {
	calls int
	left  time.Duration // of the grace, while there are no calls
	step  *time.Timer
}

// NewWatch begins with the interactive jobs of the view. post gives the loop an input.
func NewWatch(v *state.View, post func(func(*state.State))) *Watch {
	w := &Watch{post: post, jobs: map[job.ID]*callers{}}
	for j := range v.ScanJobs() {
		if j.Interactive && j.Phase != job.Complete {
			w.count(j.ID, 0, abandonAfterStart)
		}
	}
	return w
}

// count notes a call that begins (+1) or ends (-1). A job that is left with none is removed after the grace.
func (w *Watch) count(id job.ID, change int, grace time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	a := w.jobs[id]
	if a == nil {
		a = &callers{step: time.AfterFunc(countdownStep, func() { w.countDown(id) })}
		w.jobs[id] = a
	}
	a.calls += change
	a.left = grace
	if a.calls > 0 {
		a.step.Stop()
	} else {
		a.step.Reset(countdownStep)
	}
}

// Attend keeps the job for as long as a call of its qsub lasts.
func (w *Watch) Attend(id job.ID) (leave func()) {
	w.count(id, +1, abandonAfter)
	return func() { w.count(id, -1, abandonAfter) }
}

// Expect covers a qsub that dies between submitting and calling.
func (w *Watch) Expect(id job.ID) { w.count(id, 0, abandonAfter) }

// expired takes a step off the job's grace, and reports whether that has used it up.
func (w *Watch) expired(id job.ID) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	a := w.jobs[id]
	if a == nil || a.calls > 0 {
		return false
	}
	a.left -= countdownStep
	if a.left > 0 {
		a.step.Reset(countdownStep)
		return false
	}
	delete(w.jobs, id)
	return true
}

// countDown takes each step in the loop, so that only time in which the server works counts.
func (w *Watch) countDown(id job.ID) {
	w.post(func(m *state.State) {
		if !w.expired(id) {
			return
		}
		if j := m.Job(id); j != nil && j.Phase != job.Complete {
			owner := access.Caller{User: account.User{Name: j.Owner}, Host: j.SubmitHost}
			_ = m.Delete(owner, id, api.Deletion{Message: "its qsub has gone"}) // an owner may always delete
		}
	})
}
