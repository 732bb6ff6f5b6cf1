package head

import (
	"net/http"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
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

// terminals knows which interactive jobs have a qsub calling for them.
type terminals struct {
	mu   sync.Mutex
	jobs map[job.ID]*attendance
}

type attendance struct {
	calls int
	left  time.Duration // of the grace, while there are no calls
	step  *time.Timer
}

// attend counts a call that begins (+1) or ends (-1). A job that is left with none is removed after the grace.
func (s *server) attend(id job.ID, change int, grace time.Duration) {
	t := &s.streams.terminals
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.jobs == nil {
		t.jobs = map[job.ID]*attendance{}
	}
	a := t.jobs[id]
	if a == nil {
		a = &attendance{step: time.AfterFunc(countdownStep, func() { s.countDown(id) })}
		t.jobs[id] = a
	}
	a.calls += change
	a.left = grace
	if a.calls > 0 {
		a.step.Stop()
	} else {
		a.step.Reset(countdownStep)
	}
}

// expectTerminal covers a qsub that dies between submitting and calling.
func (s *server) expectTerminal(id job.ID) { s.attend(id, 0, abandonAfter) }

func (s *server) expectTerminals() {
	for j := range s.view.Load().Glance() {
		if j.Interactive && j.Phase != job.Complete {
			s.attend(j.ID, 0, abandonAfterStart)
		}
	}
}

// expired takes a step off the job's grace, and reports whether that has used it up.
func (t *terminals) expired(id job.ID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	a := t.jobs[id]
	if a == nil || a.calls > 0 {
		return false
	}
	a.left -= countdownStep
	if a.left > 0 {
		a.step.Reset(countdownStep)
		return false
	}
	delete(t.jobs, id)
	return true
}

// countDown takes each step in the loop, so that only time in which the server works counts.
func (s *server) countDown(id job.ID) {
	s.post(func(m *state.State) {
		if !s.streams.terminals.expired(id) {
			return
		}
		if j := m.Job(id); j != nil && j.Phase != job.Complete {
			owner := access.Caller{User: account.User{Name: j.Owner}, Host: j.SubmitHost}
			_ = m.Delete(owner, id, api.Deletion{Message: "its qsub has gone"}) // an owner may always delete
		}
	})
}

// streamTerminal is qsub -I.
func (s *server) streamTerminal(w http.ResponseWriter, r request, t *api.Terminal) error {
	j, err := s.owned(r)
	if err != nil {
		return err
	}
	if !j.Interactive || r.caller.Host != j.SubmitHost {
		return api.Errorf(api.InvalidRequest, "the job is not an interactive one from %s", r.caller.Host)
	}
	s.attend(j.ID, +1, abandonAfter)
	defer s.attend(j.ID, -1, abandonAfter)
	if j, err = s.awaitStart(r, j); err != nil {
		return err
	}
	if j.Phase == job.Complete {
		return api.Errorf(api.BadState, "job %s has ended: %s", j.ID.On(r.view.Name()), j.Comment)
	}
	return s.connect(w, r, j.Attempt.Parts[0].Node, link.Open{Key: attemptKey(j), Terminal: t})
}
