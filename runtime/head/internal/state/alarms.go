package state

import (
	"cmp"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/history"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// alarm is a time at which a job needs looking at. A needless one does no harm.
type alarm struct {
	at time.Time
	id job.ID
}

func (a alarm) less(b alarm) bool { return cmp.Or(a.at.Compare(b.at), a.id.Compare(b.id)) < 0 }

func (s *State) setAlarms(old, j *job.Job) {
	set := func(at time.Time) { s.alarms.ReplaceOrInsert(alarm{at.Round(0), j.ID}) }
	switch j.Phase {
	case job.Complete:
		set(j.Ended.Add(s.Settings.keepCompleted(j.Queue)))
	case job.Waiting:
		if j.After.After(s.now) || old == nil && !j.After.IsZero() && j.Eligible.IsZero() {
			set(j.After)
		}
		if j.Holds&job.DeferHold != 0 && !j.Deferred.IsZero() {
			set(j.Deferred)
		}
		if !j.Avoidance.Until.IsZero() {
			set(j.Avoidance.Until)
		}
	}
}

// handleDueAlarms leaves to later batches those for which this one has no room.
func (s *State) handleDueAlarms() {
	for ; s.alarmsHandled < changesPerBatch; s.alarmsHandled++ {
		a, ok := s.alarms.Min()
		if !ok || a.at.After(s.now) {
			return
		}
		s.alarms.DeleteMin()
		switch j := s.record(a.id); {
		case j == nil:
		case j.Phase == job.Complete:
			s.expire(j)
		case j.Phase == job.Waiting:
			s.wake(j)
		}
	}
}

func (s *State) wake(j *job.Job) {
	j = edit(j)
	if j.Holds&job.DeferHold != 0 && !j.Deferred.IsZero() && !j.Deferred.After(s.now) {
		j.Holds &^= job.DeferHold
		j.Deferred = time.Time{}
	}
	s.expireAvoidance(j)
	s.save(j)
}

// expire takes a finished job out of qstat. Its record stays in the store until it is pruned.
func (s *State) expire(j *job.Job) {
	if until := j.Ended.Add(s.Settings.keepCompleted(j.Queue)); until.After(s.now) {
		s.alarms.ReplaceOrInsert(alarm{until.Round(0), j.ID})
		return
	}
	// Its dependents have yet to learn how it ended.
	if s.Graph.IsParent(j.ID) {
		s.alarms.ReplaceOrInsert(alarm{s.now.Add(time.Second).Round(0), j.ID})
		return
	}
	s.unpublish(j.ID)
	if _, isElement := j.ID.Index(); !isElement {
		s.write(history.LeaveQstat(j))
	}
}
