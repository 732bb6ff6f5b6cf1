package state

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/audit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// startsPerBatch bounds a batch's starts, besides one for each job that it takes off its nodes. So requests
// are served while an empty cluster fills, and starts still keep up with any number of ends.
const startsPerBatch = 100

// batchStarts is how far a batch has come toward that bound.
type batchStarts struct {
	made, freed int
	// owed says that the last pass stopped at the bound, so that the next batch goes on.
	owed bool
}

// policyDue is when a pass is next needed although nothing else happens, or zero.
func (s *State) policyDue() time.Time {
	if s.policy.due == 0 {
		return time.Time{}
	}
	return s.policy.Date(s.policy.due)
}

// schedule is one pass. Whatever it changes sets s.reschedule, so that Finish
// calls it again; the pass that changes nothing is the one that readers see.
func (s *State) schedule() {
	p, now := &s.policy, sched.At(s.now)
	if p.outdated && !s.reindex.owesPass {
		s.policyReconfigured()
	}
	if !s.advanceReindex() {
		s.storeCharged()
		p.due = 0
		return
	}
	s.followAbsences(now)
	s.admitEligible(now)
	s.layOutReservations()
	p.Cluster.Distinguish(p.Reservations)
	p.Usage.Refresh(now, p.Cluster)
	p.Paused = s.pausedBecause()
	s.keepClaims(now)

	plan := sched.ScheduleAtMost(startsPerBatch+p.starts.freed-p.starts.made, now, p.Snapshot, p.Policy)
	p.Promises = plan.Promises
	p.due = min(plan.Wake, s.reservationsDue(), s.claimsDue())
	s.carryOut(plan)
	p.starts.owed = plan.Partial && p.starts.made > 0
	if !s.reschedule && !p.starts.owed {
		p.due = min(p.due, s.planAbsences(now))
	}
	if !s.reschedule {
		s.publishPass()
		s.reindex.owesPass = false
		s.reschedule = p.outdated
	}
}

func (s *State) admitEligible(now sched.Time) {
	for _, entry := range s.policy.Cluster.Admit(now) {
		s.policy.entries[entry.ID] = entry
		if j := s.record(entry.ID); j.Admitted.IsZero() {
			j = edit(j)
			j.Admitted = s.now
			s.save(j)
		}
	}
}

// carryOut passes over a step that the state refuses, such as the start of an element
// whose array has just reached its slot limit. The next event plans afresh.
func (s *State) carryOut(plan *sched.Plan) {
	for _, run := range plan.Resumes {
		_ = s.resume(s.record(run.ID), job.Event{Kind: job.EventResumed})
	}
	for _, start := range plan.Starts {
		by := starter{backfill: start.Backfill}
		_, err := s.startNext(start.Job.ID, placements(start.Shares), by)
		if err == nil {
			s.policy.starts.made++
		}
	}
	for _, preemption := range plan.Preemptions {
		reason := s.naming(preemption.For.ID, job.Event{Kind: job.EventPreempted})
		for _, victim := range preemption.Victims {
			s.preempt(victim, reason)
		}
	}
}

func placements(shares []sched.Share) []placement {
	places := make([]placement, len(shares))
	for i, share := range shares {
		places[i] = placement{share.Node, share.Procs, share.Mem, share.Named, share.Layout}
	}
	return places
}

// place finds free room for a job now, whatever the policy, among the given hosts or else all.
func (s *State) place(j *job.Job, hosts []string) ([]placement, error) {
	if err := s.checkIndexed(); err != nil {
		return nil, err
	}
	request := s.policy.Request(j).Unreserved()
	shares, err := sched.Snapshot{Cluster: s.policy.Cluster}.PlaceOn(sched.At(s.now), request, hosts)
	if err != nil {
		return nil, refusal.Errorf(refusal.CannotRun, "%v", err)
	}
	return placements(shares), nil
}

// RunJob starts a job ahead of its turn. Unlike Run it respects holds, limits and reservations, unless told not to.
func (s *State) RunJob(c access.Caller, id job.ID, o api.Override) error {
	j := s.Job(id)
	if c.Role < access.Operator || j == nil || j.Phase != job.Waiting || j.Array != nil || j.Groups != nil {
		return s.Run(c, id, o.Hosts) // which refuses it
	}
	if err := s.checkIndexed(); err != nil {
		return err
	}
	s.layOutReservations()
	snapshot, now, request := s.policy.Snapshot, sched.At(s.now), s.policy.Request(j)
	if o.Reservations {
		snapshot.Reservations = nil
		request = request.Unreserved()
	}
	for _, why := range []job.Reason{s.WhyNotInLine(j, s.now), snapshot.Bar(now, request)} {
		if why.Rule != "" && !o.Policies {
			return refusal.Errorf(refusal.CannotRun, "%s", why)
		}
	}
	shares, err := snapshot.PlaceOn(now, request, o.Hosts)
	if err != nil {
		return refusal.Errorf(refusal.CannotRun, "%v", err)
	}
	defer s.auditedJob(c, id, api.AuditRun, audit.OfStart(o))()
	_, err = s.start(j, placements(shares), starter{user: c.String()})
	return err
}
