package state

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/history"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// edit is a copy of the job that may be changed and saved. Its Attempt and Array
// are copies too; any other slice must be replaced, not written to.
func edit(j *job.Job) *job.Job {
	c := *j
	if j.Attempt != nil {
		attempt := *j.Attempt
		attempt.Parts = slices.Clone(attempt.Parts)
		c.Attempt = &attempt
	}
	if j.Array != nil {
		array := *j.Array
		c.Array = &array
	}
	return &c
}

// save stores and publishes an edited job. The operations in also, and an
// element's effect on its array, are in the same atomic group.
func (s *State) save(j *job.Job, also ...store.Op) {
	old := s.record(j.ID)
	j.Modified = s.now
	if j.Array != nil {
		s.completeIfNoElementLeft(j)
	}
	s.markEligible(j)
	j.OrderTimes()
	s.reportChange(j)
	s.atomically(func() {
		p, stored := s.kinds.Pack(j)
		s.write(append(recordOps(j, stored), also...)...)
		if j.Phase == job.Complete {
			s.entries++
			s.write(history.Enter(j, s.Site.Epoch, s.entries))
		}
		s.publish(old, j, p)
		if _, isElement := j.ID.Index(); isElement {
			s.countElement(old, j)
		}
	})
	s.queueDependents(old, j)
	if j.Phase == job.Complete {
		s.out.Ended = append(s.out.Ended, j)
		s.reroute = true
	}
	if old != nil {
		s.retireQueue(old.Queue)
	}
	// Held jobs come and go by the thousand, and cannot change what starts.
	if s.affectsScheduling(old) || s.affectsScheduling(j) {
		s.reschedule = true
	}
}

// affectsScheduling reports whether a job, which may be nil, holds processors or wants some.
func (s *State) affectsScheduling(j *job.Job) bool {
	return j != nil && (j.Phase == job.Active || s.readyToStart(j))
}

// readyToStart reports whether a job waits only for the scheduler.
func (s *State) readyToStart(j *job.Job) bool {
	return j.Phase == job.Waiting && j.AllHolds() == 0 && !j.After.After(s.now)
}

func (s *State) markEligible(j *job.Job) {
	if j.Eligible.IsZero() && (s.readyToStart(j) || j.Phase == job.Active) {
		j.Eligible = s.now
	}
}

func recordOps(j *job.Job, stored []byte) []store.Op {
	if j.Phase != job.Complete {
		return []store.Op{store.PutRaw(records.JobKey(j.ID), stored)}
	}
	return []store.Op{
		store.Delete(records.JobKey(j.ID)),
		store.PutRaw(records.DoneKey(j.ID), stored),
		store.Put(records.EndedKey(j), j.ID),
	}
}

// complete marks an edited job as finished. exit is nil if it never ran.
func (s *State) complete(j *job.Job, exit *job.Exit) {
	j.Phase = job.Complete
	j.Exit = exit
	j.Ended = s.now
	j.DependLists = nil
	j.Awaited = 0
	j.Unmeetable = nil
	j.Groups = nil
}
