package state

import (
	"strconv"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// SignalSome signals a running job's script, its tasks, or one of its steps.
func (s *State) SignalSome(c access.Caller, id job.ID, aimed api.AimedSignal) error {
	_, known := job.SignalNumber(strconv.Itoa(aimed.Number))
	switch {
	case !known:
		return refusal.Errorf(refusal.UnknownSignal, "%d", aimed.Number)
	case aimed.To != job.ToScript && aimed.To != job.ToTasks:
		return refusal.Errorf(refusal.BadValue, "the recipient is %q or %q", job.ToScript, job.ToTasks)
	case aimed.To == job.ToScript && (aimed.Step != nil || aimed.Call != ""), aimed.Abandon && aimed.Call == "", len(aimed.Call) > job.MaxName:
		return refusal.Errorf(refusal.BadValue, "the signal names no one step")
	}
	return s.eachRunning(c, id, func(j *job.Job) error {
		// A step may be abandoned while its job ends, and by the thousand, so that is not stored.
		if !aimed.Abandon {
			if err := s.checkInReach(j); err != nil {
				return err
			}
			j = edit(j)
			s.note(j, job.Event{Kind: job.EventSignalSent, Number: aimed.Number, By: c.String()})
			s.save(j)
		}
		for _, p := range j.Attempt.Parts {
			s.order(p.Node, link.Order{SignalSome: &link.AimedSignal{Key: keyOf(j), AimedSignal: aimed}})
		}
		if aimed.Abandon {
			return s.checkAllHeard(j)
		}
		return nil
	})
}

// checkAllHeard makes the caller repeat an order that a node has missed, and whose tasks would otherwise run on.
func (s *State) checkAllHeard(j *job.Job) error {
	for _, p := range j.Attempt.Parts {
		if h := s.Host(p.Node); h != nil && !h.Connected && p.Stage < job.Exited {
			return refusal.Errorf(refusal.Busy, "%s is not connected", p.Node)
		}
	}
	return nil
}
