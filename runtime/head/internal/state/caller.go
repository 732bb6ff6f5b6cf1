package state

import (
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// controlled finds a job that the caller may change in any way.
func (s *State) controlled(c access.Caller, id job.ID) (*job.Job, error) {
	return s.overseen(c.WithoutCoordinating(), id)
}

// overseen finds a job that the caller controls, or is a coordinator of.
func (s *State) overseen(c access.Caller, id job.ID) (*job.Job, error) {
	j, err := s.Find(id)
	if err != nil {
		return nil, err
	}
	if !c.Oversees(j) {
		return nil, refusal.Errorf(refusal.Unauthorized, "operation not permitted")
	}
	if j.Phase == job.Complete {
		return nil, s.wrongState(j)
	}
	if s.beingDeleted(id) {
		return nil, refusal.Errorf(refusal.Busy, "job %s is being deleted", id.On(s.Name()))
	}
	return j, nil
}

func (s *State) wrongState(j *job.Job) error { return refusal.WrongState(j.State(s.now)) }
