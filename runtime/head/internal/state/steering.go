package state

import (
	"fmt"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/audit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// pause is a stop by schedctl.
type pause struct {
	By    string    `json:"by"`
	Since time.Time `json:"since"`
}

// Pause stops or resumes the starting of jobs.
func (s *State) Pause(c access.Caller, paused bool) error {
	defer s.audited(c, api.AuditEntry{Action: api.AuditScheduling, Detail: audit.OfScheduling(paused)})()
	if err := c.Require(access.Operator, "stop or resume scheduling"); err != nil {
		return err
	}
	switch {
	case paused:
		s.policy.paused = &pause{c.String(), s.now}
		s.write(store.Put(records.PauseKey, s.policy.paused))
	case s.policy.paused == nil && !s.Settings.Spec.Server.Scheduling:
		return refusal.Errorf(refusal.BadState, "%s", s.pausedBecause())
	default:
		s.policy.paused = nil
		s.write(store.Delete(records.PauseKey))
	}
	s.reschedule = true
	return nil
}

func (s *State) pausedBecause() string {
	if why := s.whyAwaiting(); why != "" {
		return why
	}
	if p := s.policy.paused; p != nil {
		return fmt.Sprintf("scheduling was stopped by %s on %s; schedctl -r resumes it", p.By, job.Moment(p.Since.In(s.policy.Zone)))
	}
	if !s.Settings.Spec.Server.Scheduling {
		return "scheduling is turned off in the configuration (server.scheduling)"
	}
	return ""
}

// Prioritize gives a job, or an array with its elements, a system priority or an offset. Zero clears both.
func (s *State) Prioritize(c access.Caller, id job.ID, change api.PriorityChange) error {
	defer s.auditedJob(c, id, api.AuditPriority, audit.OfPriority(change))()
	if err := c.Require(access.Operator, "set a system priority"); err != nil {
		return err
	}
	j, err := s.controlled(c, id)
	switch {
	case err != nil:
		return err
	case !change.Relative && (change.Priority < 0 || change.Priority > api.MaxSystemPriority):
		return refusal.Errorf(refusal.BadValue, "a system priority is from 1 to %d, or 0 for none", api.MaxSystemPriority)
	case max(change.Priority, -change.Priority) > 1e9:
		return refusal.Errorf(refusal.BadValue, "a relative priority is from -1000000000 to 1000000000")
	}
	if err := s.checkChangeAlone(j); err != nil {
		return err
	}
	jobs := []*job.Job{j}
	if j.Array != nil {
		jobs = slices.AppendSeq(jobs, s.Elements(id))
	}
	for _, j := range slices.DeleteFunc(jobs, func(j *job.Job) bool { return j.Phase == job.Complete }) {
		j = edit(j)
		if change.Relative {
			j.SystemPriority = 0
			j.PriorityOffset = change.Priority
		} else {
			j.SystemPriority = int(change.Priority)
			j.PriorityOffset = 0
		}
		s.note(j, job.Event{Kind: job.EventPrioritySet, Priority: int64(j.SystemPriority), Offset: j.PriorityOffset, By: c.String()})
		s.save(j)
	}
	return nil
}
