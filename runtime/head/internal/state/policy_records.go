package state

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// The scheduler's keys in the store.
const (
	pauseKey          = "pause"
	usagePrefix       = "usage/"
	reservationPrefix = "reservation/"
)

// pause is a stop by schedctl.
type pause struct {
	By    string    `json:"by"`
	Since time.Time `json:"since"`
}

// usage is a subject's record in the ledger.
type usage struct {
	Kind sched.Kind `json:"kind"`
	Name string     `json:"name"`
	sched.Record
}

// loadPolicy reads the scheduler's own records, after the configuration and hosts and before any job.
func (s *State) loadPolicy(r store.Reader) (err error) {
	p := &s.policy
	if p.Policy == nil {
		s.policyReconfigured()
	}
	if p.paused, err = store.Get[*pause](r, pauseKey); err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	p.Usage.Ledger = sched.Ledger{}
	return errors.Join(
		store.Each(r, usagePrefix, func(_ string, u usage) error {
			p.Usage.Ledger[sched.Subject{Kind: u.Kind, Name: u.Name}] = &u.Record
			return nil
		}),
		store.Each(r, reservationPrefix, func(_ string, b *booking) error {
			p.booked = append(p.booked, b)
			return nil
		}))
}

// attemptEnded charges a run. Only the account's record, which holds its
// budget, is written with the job; the others once for each batch.
func (s *State) attemptEnded(j *job.Job) {
	p, a, ran := &s.policy, j.Attempt, *j
	if a.Result.Cause == job.NodeFault || a.Result.Cause == job.Postponed || a.Result.Cause == job.Rejected {
		return
	}
	ran.Phase = job.Active
	used := a.Usage()
	outcome := sched.Outcome{
		Request: p.Request(&ran), Ended: sched.At(s.now), Worked: sched.Time(used.Wall.Round(time.Second) / time.Second), CPU: sched.Time(resource.Seconds(used.CPU)),
		Waited: max(0, sched.At(a.Started)-max(sched.At(j.Queued), sched.At(j.Eligible))),
	}
	for _, subject := range p.Usage.Ledger.Charge(outcome, p.Cluster) {
		if subject.Kind == sched.Account {
			s.storeUsage(subject)
		}
		if !slices.Contains(p.charged, subject) {
			p.charged = append(p.charged, subject)
		}
	}
}

func (s *State) storeUsage(subject sched.Subject) {
	s.write(store.Put(usagePrefix+subject.Kind.String()+"/"+subject.Name, usage{subject.Kind, subject.Name, *s.policy.Usage.Ledger[subject]}))
}

// Pause stops or resumes the starting of jobs.
func (s *State) Pause(c Caller, paused bool) error {
	if err := c.Require(Operator, "stop or resume scheduling"); err != nil {
		return err
	}
	switch {
	case paused:
		s.policy.paused = &pause{c.String(), s.now}
		s.write(store.Put(pauseKey, s.policy.paused))
	case s.policy.paused == nil && !s.Settings.Spec.Server.Scheduling:
		return refusal.Errorf(refusal.BadState, "%s", s.pausedBecause())
	default:
		s.policy.paused = nil
		s.write(store.Delete(pauseKey))
	}
	s.reschedule = true
	return nil
}

func (s *State) pausedBecause() string {
	if why := s.whyAwaiting(); why != "" {
		return why
	}
	if p := s.policy.paused; p != nil {
		return fmt.Sprintf("scheduling was stopped by %s on %s; schedctl -r resumes it", p.By, p.Since.In(s.policy.Zone).Format("Mon Jan 2 15:04:05 2006"))
	}
	if !s.Settings.Spec.Server.Scheduling {
		return "scheduling is turned off in the configuration (server.scheduling)"
	}
	return ""
}

// Prioritize gives a job, or an array with its elements, a system priority or an offset. Zero clears both.
func (s *State) Prioritize(c Caller, id job.ID, change api.PriorityChange) error {
	if err := c.Require(Operator, "set a system priority"); err != nil {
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
	jobs := []*job.Job{j}
	if j.Array != nil {
		jobs = slices.AppendSeq(jobs, s.Elements(id))
	}
	for _, j := range slices.DeleteFunc(jobs, func(j *job.Job) bool { return j.Phase == job.Complete }) {
		j = edit(j)
		if j.SystemPriority, j.PriorityOffset = int(change.Priority), 0; change.Relative {
			j.SystemPriority, j.PriorityOffset = 0, change.Priority
		}
		s.note(j, "system priority %d and offset %d set at request of %s", j.SystemPriority, j.PriorityOffset, c)
		s.save(j)
	}
	return nil
}
