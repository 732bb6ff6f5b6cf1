package state

import "github.com/torsion-hpc/torsion/runtime/job"

// Change is a job before and after it was saved. Old is nil for a new one.
type Change struct{ Old, New *job.Job }

// reportChange adds a job that is about to be saved to the batch, if anyone follows the changes.
func (s *State) reportChange(j *job.Job) {
	if wanted := s.Site.ChangesWanted; wanted != nil && wanted.Load() {
		s.out.Changes = append(s.out.Changes, Change{s.Job(j.ID), j})
	}
}
