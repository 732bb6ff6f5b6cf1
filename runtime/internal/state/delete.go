package state

import (
	"cmp"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Delete ends a job, an array or some of its elements. Nothing selected starts afterwards.
func (s *State) Delete(c Caller, id job.ID, d api.Deletion) error {
	if d.Purge {
		if err := c.Require(Operator, "purge a job"); err != nil {
			return err
		}
	}
	sel, err := s.selectJobs(c, id, d.Indices)
	if err != nil {
		return err
	}
	reason := "Job deleted at request of " + c.String()
	if d.Message != "" {
		reason += ": " + oneLine(d.Message)
	}
	if sel.array != nil {
		j := edit(sel.array)
		j.Array.Cancelled = j.Array.Cancelled.Union(sel.pending)
		takePending(j.Array, sel.pending)
		if sel.whole {
			j.Comment = reason
			s.note(j, "%s", reason)
		} else {
			s.note(j, "%s: elements %.200s", reason, sel.pending)
		}
		s.save(j, s.account(s.book().Deleted(j, c.String())))
		s.tellOwner(c, j, reason)
	}
	for _, j := range sel.records {
		s.atomically(func() { s.deleteRecord(c, edit(j), d, reason) })
	}
	return nil
}

func (s *State) deleteRecord(c Caller, j *job.Job, d api.Deletion, reason string) {
	if j.Phase == job.Waiting || j.Attempt.Stop == nil || j.Attempt.Stop.Requeue {
		s.write(s.account(s.book().Deleted(j, c.String())))
		s.tellOwner(c, j, reason)
	}
	if j.Phase == job.Waiting {
		j.Comment = reason
		s.note(j, "%s", reason)
		s.complete(j, nil)
		s.save(j)
		return
	}
	stop := job.Stop{Reason: reason, Grace: *cmp.Or(d.Grace, new(s.Settings.killDelay(j)))}
	if d.Purge {
		for rank := range j.Attempt.Parts {
			s.writeOff(j, rank, reason)
		}
	}
	s.stop(j, stop)
}

func (s *State) tellOwner(c Caller, j *job.Job, reason string) {
	if c.Name != j.Owner {
		s.notify(j, 'a', reason)
	}
}

// DeleteAll deletes every job that the caller may delete.
func (s *State) DeleteAll(c Caller, d api.Deletion) error {
	if !d.Indices.IsZero() {
		return api.Errorf(api.BadArray, "-t needs one array, not all jobs")
	}
	for j := range s.snapshot().Glance() {
		if _, isElement := j.ID.Index(); isElement || j.Phase == job.Complete || !c.Controls(j) {
			continue
		}
		if err := s.Delete(c, j.ID, d); err != nil {
			return err
		}
	}
	return nil
}
