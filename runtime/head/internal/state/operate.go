package state

import (
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/audit"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// eachRunning applies act to a running job, or to the running elements of an array.
// It fails only if act fails for all of them.
func (s *State) eachRunning(c access.Caller, id job.ID, act func(*job.Job) error) error {
	sel, err := s.selectJobs(c, id, idset.Set{})
	if err != nil {
		return err
	}
	err, acted := s.wrongState(s.Job(id)), false
	for _, id := range sel.records {
		if j := s.record(id); j.Phase == job.Active {
			err = act(j)
			acted = acted || err == nil
		}
	}
	if acted {
		return nil
	}
	return err
}

// Rerun sends a running job back to its queue.
func (s *State) Rerun(c access.Caller, id job.ID) error {
	defer s.auditedJob(c, id, api.AuditRerun, "")()
	if err := c.Require(access.Operator, "rerun a job"); err != nil {
		return err
	}
	return s.eachRunning(c, id, func(j *job.Job) error { return s.requeue(j, job.Event{Kind: job.EventRerun, By: c.String()}) })
}

// Signal signals a running job, or suspends or resumes it.
func (s *State) Signal(c access.Caller, id job.ID, name string) error {
	pausing := name == "suspend" || name == "resume"
	defer s.auditedJobIf(pausing, c, id, api.AuditSignal, name)()
	if pausing {
		return s.eachRunning(c, id, func(j *job.Job) error {
			if err := c.Require(access.Operator, name+" a job"); err != nil {
				return err
			}
			if name == "suspend" {
				return s.suspend(j, job.Event{Kind: job.EventSuspended, By: c.String()})
			}
			return s.resume(j, job.Event{Kind: job.EventResumed, By: c.String()})
		})
	}
	number, ok := job.SignalNumber(name)
	if !ok {
		return refusal.Errorf(refusal.UnknownSignal, "%.40s", name)
	}
	return s.eachRunning(c, id, func(j *job.Job) error { return s.signal(c, j, number) })
}

func (s *State) signal(c access.Caller, j *job.Job, number int) error {
	if err := s.checkInReach(j); err != nil {
		return err
	}
	j = edit(j)
	s.note(j, job.Event{Kind: job.EventSignalSent, Number: number, By: c.String()})
	s.save(j)
	for _, p := range j.Attempt.Parts {
		s.order(p.Node, link.Order{Signal: &link.Signal{Key: keyOf(j), Number: number}})
	}
	return nil
}

// Run starts a waiting job now on free processors, in spite of holds, dependencies and policy.
func (s *State) Run(c access.Caller, id job.ID, hosts []string) error {
	if err := c.Require(access.Operator, "run a job"); err != nil {
		return err
	}
	j, err := s.controlled(c, id)
	switch {
	case err != nil:
		return err
	case j.Array != nil:
		return refusal.Errorf(refusal.BadArray, "name one element of the array")
	case j.Phase != job.Waiting:
		return s.wrongState(j)
	case j.Groups != nil:
		return refusal.Errorf(refusal.BadState, "the job is in routing queue %s", j.Queue)
	}
	for _, name := range hosts {
		if h := s.Host(name); h == nil || h.Node == nil {
			return refusal.Errorf(refusal.UnknownNode, "cannot locate specified node %.80s", name)
		}
	}
	places, err := s.place(j, hosts)
	if err == nil {
		defer s.auditedJob(c, id, api.AuditRun, audit.OfStart(api.Override{Hosts: hosts, Policies: true}))()
		_, err = s.start(j, places, starter{user: c.String()})
	}
	return err
}
