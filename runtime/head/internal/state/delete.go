package state

import (
	"cmp"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/audit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Delete ends a job, an array or some of its elements. Nothing selected starts afterwards.
func (s *State) Delete(c access.Caller, id job.ID, d api.Deletion) error {
	defer s.auditedJobIf(d.Purge, c, id, api.AuditDelete, audit.OfDeletion(d))()
	if err := checkDeletion(c, d); err != nil {
		return err
	}
	sel, err := s.selectJobs(c, id, d.Indices)
	if err != nil {
		return err
	}
	if sel.array != nil {
		s.deletePending(c, edit(sel.array), sel.pending, sel.whole, deletionReason(c, d))
	}
	return s.deleteEach(c, sel.records, d)
}

// DeleteAll deletes every job that the caller may delete.
func (s *State) DeleteAll(c access.Caller, d api.Deletion) error {
	if !d.Indices.IsZero() {
		return refusal.Errorf(refusal.BadArray, "-t needs one array, not all jobs")
	}
	if err := checkDeletion(c, d); err != nil {
		return err
	}
	var ids []job.ID
	s.jobs.Ascend(func(p *packed.Job) bool {
		if p.Kind().Phase != job.Complete && c.Controls(p.Kind()) {
			ids = append(ids, p.ID)
		}
		return true
	})
	defer s.auditedJobs(c, ids, !d.Purge, api.AuditDelete, audit.OfDeletion(d))()
	return s.deleteEach(c, ids, d)
}

func checkDeletion(c access.Caller, d api.Deletion) error {
	if d.Purge {
		return c.Require(access.Operator, "purge a job")
	}
	return nil
}

func deletionReason(c access.Caller, d api.Deletion) job.Event {
	return job.Event{Kind: job.EventDeleted, By: c.String(), Detail: oneLine(d.Message)}
}

// deleteEach deletes records. That of an array stands for its pending elements.
func (s *State) deleteEach(c access.Caller, ids []job.ID, d api.Deletion) error {
	reason := deletionReason(c, d)
	return s.beginSweep(&Sweep{ids: ids, deletes: true, change: func(id job.ID) error {
		switch j := s.unfinished(id); {
		case j == nil:
		case j.Array != nil:
			s.deletePending(c, edit(j), j.Array.Pending, true, reason)
		default:
			s.atomically(func() { s.deleteRecord(c, edit(j), d, reason) })
		}
		return nil
	}})
}

// deletePending deletes elements without a record from an edited array.
func (s *State) deletePending(c access.Caller, j *job.Job, indices idset.Set, whole bool, reason job.Event) {
	if whole {
		s.noteAndRemark(j, reason)
	} else {
		some := reason
		some.Elements = someElements(indices)
		s.note(j, some)
	}
	j.Array.Cancel(indices, s.stamped(reason))
	takePending(j.Array, indices)
	s.save(j, s.account(s.book().Deleted(j, c.String())))
	s.notifyOwnerOfDeletion(c, j, reason)
}

func (s *State) deleteRecord(c access.Caller, j *job.Job, d api.Deletion, reason job.Event) {
	if j.Phase == job.Waiting || j.Attempt.Stop == nil || j.Attempt.Stop.Requeue {
		s.write(s.account(s.book().Deleted(j, c.String())))
		s.notifyOwnerOfDeletion(c, j, reason)
	}
	if j.Phase == job.Waiting {
		s.noteAndRemark(j, reason)
		s.complete(j, nil)
		s.save(j)
		return
	}
	stop := job.Stop{Why: &reason, Grace: s.Settings.boundDelay(j, *cmp.Or(d.Grace, new(s.Settings.killDelay(j))))}
	if d.Purge {
		for rank := range j.Attempt.Parts {
			s.finishSilentPart(j, rank, reason)
		}
	}
	s.stop(j, stop)
}

func (s *State) notifyOwnerOfDeletion(c access.Caller, j *job.Job, reason job.Event) {
	if c.Name != j.Owner {
		s.notify(j, job.NoticeAborted, reason)
	}
}
