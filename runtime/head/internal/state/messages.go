package state

import (
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Message adds a line to the output of a running job, or of each running element of an array.
func (s *State) Message(c access.Caller, id job.ID, m api.Message) error {
	defer s.auditedJobIf(false, c, id, api.AuditMessage, "")()
	if len(m.Text) > job.MaxMessage {
		return refusal.Errorf(refusal.BadValue, "the message is longer than %d bytes", job.MaxMessage)
	}
	m.Text = strings.TrimSuffix(m.Text, "\n")
	return s.eachRunning(c, id, func(j *job.Job) error {
		if !c.Controls(j) {
			return c.Require(access.Operator, "write to another user's output")
		}
		if err := s.checkNotAsRoot(c, j); err != nil {
			return err
		}
		if err := s.checkInReach(j); err != nil {
			return err
		}
		if first := j.Attempt.Parts[0].Node; s.Host(first).outdatedMom() {
			return refusal.Errorf(refusal.BadState, "the mom of %s is of an earlier release, which takes no messages", first)
		}
		j = edit(j)
		s.note(j, job.Event{Kind: job.EventMessageSent, By: c.String()})
		s.save(j)
		s.order(j.Attempt.Parts[0].Node, link.Order{Message: &link.Message{Key: keyOf(j), Message: m}})
		return nil
	})
}

// checkInReach comes before a signal or a message. Unlike other orders these are
// not sent again, so they must not be promised to a node that is away.
func (s *State) checkInReach(j *job.Job) error {
	if j.Attempt.Result != nil || !j.Attempt.Launched {
		return s.wrongState(j)
	}
	if first := j.Attempt.Parts[0].Node; !s.Host(first).Connected {
		return refusal.Errorf(refusal.NoMom, "%s is down", first)
	}
	return nil
}

// passOnWarning gives a job's other nodes the warning that its first, which keeps the time, has just reported.
func (s *State) passOnWarning(j *job.Job, reported []job.Event) {
	if j.Warning.Signal == 0 || j.Warning.To == job.ToScript || !running(j) {
		return
	}
	parts := j.Attempt.Parts
	for _, e := range reported {
		if e.Kind != job.EventWarned || countNodeEvents(j, parts[0].Node, e.Time) > 0 {
			continue
		}
		for _, p := range parts[1:] {
			s.order(p.Node, link.Order{Signal: &link.Signal{Key: keyOf(j), Number: j.Warning.Signal, Warning: true}})
		}
	}
}
