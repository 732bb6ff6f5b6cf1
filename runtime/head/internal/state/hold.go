package state

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// deferFor is how long a defer hold lasts that an operator sets, as in Maui.
const deferFor = time.Hour

// Hold keeps jobs from starting. A running job runs on, and is held if it is requeued.
func (s *State) Hold(c access.Caller, id job.ID, h api.HoldChange) error {
	defer s.auditedHolds(c, id, api.AuditHold, h)()
	return s.changeHolds(c, id, h.Indices, h.Holds, 0)
}

// Release lifts holds.
func (s *State) Release(c access.Caller, id job.ID, h api.HoldChange) error {
	defer s.auditedHolds(c, id, api.AuditRelease, h)()
	if j := s.Job(id); j != nil && c.Role >= access.Operator && h.Holds == job.SystemHold && j.AllHolds() != j.Holds {
		return refusal.Errorf(refusal.BadState, "the system hold stands for the job's dependencies; qrun starts it regardless")
	}
	return s.changeHolds(c, id, h.Indices, 0, h.Holds)
}

func checkHolds(c access.Caller, changed job.Holds) error {
	if changed >= job.SlotLimitHold {
		return refusal.Errorf(refusal.BadValue, "the slot limit's hold is changed with qalter -t %%N")
	}
	if changed&^job.UserHold != 0 {
		return c.Require(access.Operator, "set or lift a hold other than the user's")
	}
	return nil
}

func (s *State) changeHolds(c access.Caller, id job.ID, indices idset.Set, set, lift job.Holds) error {
	sel, err := s.selectJobs(c, id, indices)
	if err != nil {
		return err
	}
	if err := checkHolds(c, set|lift); err != nil {
		return err
	}
	if err := s.checkNoSweep(id); err != nil {
		return err
	}
	if sel.array != nil {
		j := edit(sel.array)
		if sel.whole {
			changeHeld(j.Array, lift, func(idset.Set) idset.Set { return idset.Set{} })
			s.setHolds(c, j, j.Holds&^lift|set)
		} else {
			holdPending(j, sel.pending, set, lift)
			if lift&job.UserHold != 0 {
				forgetLosses(j)
			}
			s.note(j, job.Event{Kind: job.EventElementHoldsChanged, Elements: someElements(sel.pending), By: c.String()})
		}
		s.save(j)
	}
	return s.beginSweep(&Sweep{subject: id, ids: sel.records, change: func(id job.ID) error {
		old := s.unfinished(id)
		if old != nil && old.Holds&^lift|set != old.Holds {
			j := edit(old)
			s.setHolds(c, j, j.Holds&^lift|set)
			s.save(j)
			if old.HeldForLosses && !j.HeldForLosses {
				s.forgetArrayLosses(j.ID)
			}
		}
		return nil
	}})
}

// holdPending changes the holds of some pending elements of an edited array.
func holdPending(j *job.Job, indices idset.Set, set, lift job.Holds) {
	a := j.Array
	// A hold on the whole array that some elements escape becomes a hold on the others.
	changeHeld(a, j.Holds&lift, func(idset.Set) idset.Set { return a.Pending })
	j.Holds &^= lift
	changeHeld(a, lift, func(held idset.Set) idset.Set { return held.Minus(indices) })
	changeHeld(a, set, func(held idset.Set) idset.Set { return held.Union(indices) })
}

func (s *State) setHolds(c access.Caller, j *job.Job, holds job.Holds) {
	if j.Holds&^holds&job.UserHold != 0 {
		forgetLosses(j)
	}
	j.Holds = holds
	if holds&job.DeferHold == 0 {
		j.Deferred = time.Time{}
	} else if j.Deferred.IsZero() {
		j.Deferred = s.now.Add(deferFor)
	}
	if holds != 0 && j.Phase == job.Waiting {
		j.Eligible = time.Time{}
	}
	s.note(j, job.Event{Kind: job.EventHoldsSet, Holds: holds, By: c.String()})
}
