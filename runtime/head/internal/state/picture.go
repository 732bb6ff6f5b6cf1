package state

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/members"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// This file keeps the scheduler's picture of the cluster in step with the records.

// policyState is what only the writer knows of scheduling.
type policyState struct {
	*sched.Policy
	sched.Snapshot

	entries map[job.ID]*sched.Job
	runs    map[job.ID]*sched.Run
	// elements are, by array, the waiting elements that have a record. The slot limit covers them too.
	elements map[job.ID]map[job.ID]bool

	starts  batchStarts
	paused  *pause
	booked  []*records.Booking // by setres; replaced, never changed
	laidOut sched.Time         // when Reservations was made; 0 when it is out of date
	charged []sched.Subject    // whose usage is yet to be stored
	// pastChanged says that Usage.Past is no longer that of the last pass.
	pastChanged bool
	due         sched.Time
	members     map[string]members.Record // by user
	// outdated says that the Policy is to be made anew, once for all the changes of GPUs and groups in a batch.
	outdated bool
	// claimsAwaited is until when the claims that a load has restored may wait for their nodes, or zero.
	claimsAwaited time.Time
}

// policyReconfigured follows a change of s.Settings. At start it comes before loadPolicy.
func (s *State) policyReconfigured() {
	p := &s.policy
	p.Policy = sched.NewPolicyWithGPUs(s.Settings.Spec, s.foundGPUs())
	p.outdated = false
	p.tellGroups()
	p.Cluster = sched.NewCluster(p.Policy)
	p.Cluster.Distinguish(p.Reservations) // later it would index every cohort again
	p.laidOut = 0
	p.Usage.Shares = sched.Shares{}
	p.entries = map[job.ID]*sched.Job{}
	p.runs = map[job.ID]*sched.Run{}
	p.elements = map[job.ID]map[job.ID]bool{}
	for h := range s.Hosts() {
		s.policyHostChanged(nil, h)
	}
	s.beginReindex()
}

// policyHostChanged follows every change of a host, heartbeats too. A host is retired with Node nil.
func (s *State) policyHostChanged(old, h *Host) {
	if old != nil && old.FoundGPUs != h.FoundGPUs {
		s.policy.outdated = true
		s.reschedule = true
	}
	if c := s.policy.Cluster; c != nil && h.Node != nil {
		closure, up := s.closure(h)
		node := sched.Node{Procs: h.NP(), Mem: h.Mem(), WithheldMem: h.withheldMem(), Up: up, Closure: closure, Outdated: h.outdatedMom()}
		s.reschedule = c.SetNode(h.Name, node) || s.reschedule
	}
}

// policyJobChanged follows every change of a record, at start too. old is nil for a new one.
func (s *State) policyJobChanged(old, j *job.Job) {
	p := &s.policy
	s.trackEntry(j)
	s.trackRun(old, j)
	array := j.ID.Array()
	switch _, isElement := j.ID.Index(); {
	case isElement && j.Phase == job.Waiting:
		if p.elements[array] == nil {
			p.elements[array] = map[job.ID]bool{}
		}
		p.elements[array][j.ID] = true
	case isElement:
		delete(p.elements[array], j.ID)
		if len(p.elements[array]) == 0 {
			delete(p.elements, array)
		}
	case j.Array != nil && old != nil && (j.Array.Room() == 0) != (old.Array.Room() == 0):
		for _, id := range slices.SortedFunc(maps.Keys(p.elements[array]), job.ID.Compare) {
			s.trackEntry(s.record(id))
		}
	}
}

func (s *State) trackEntry(j *job.Job) {
	p := &s.policy
	if old := p.entries[j.ID]; old != nil {
		p.Cluster.Remove(old)
		delete(p.entries, j.ID)
		s.reschedule = true
	}
	copies := s.Startable(j)
	until := returning(j)
	if copies == 0 && until == 0 {
		return
	}
	entry := entryOf(p.Policy, j, max(1, copies))
	entry.Returning = until
	p.entries[j.ID] = entry
	s.reschedule = true
	p.Cluster.Add(entry)
}

// returning is until when a requeued job that is still delivering its output keeps its place in line, or zero.
func returning(j *job.Job) sched.Time {
	const grace = 30
	if a := j.Attempt; tenancyOf(j).exited && a.Stop != nil && a.Stop.Requeue && a.Result != nil && j.Holds == 0 {
		return sched.At(a.Result.Time) + grace
	}
	return 0
}

func entryOf(p *sched.Policy, j *job.Job, copies int) *sched.Job {
	return &sched.Job{
		ID: j.ID, Request: p.Request(j), Copies: copies, Admitted: !j.Admitted.IsZero(),
		Since: max(sched.At(j.Queued), sched.At(j.After), sched.At(j.Admitted)), Place: j.Queued.UnixNano(),
	}
}

// occupancy is what a job's run depends on, besides its attempt's fixed shares.
type occupancy struct {
	tenancy
	running, yielded, rerunnable bool
	walltime                     time.Duration
	stopBy                       sched.Time
}

func occupancyOf(j *job.Job) occupancy {
	t := tenancyOf(j)
	if !t.present {
		return occupancy{}
	}
	return occupancy{t, running(j), t.suspended && j.Preempted.Equal(j.Attempt.Suspended), j.Rerunnable(), j.Resources.Walltime.Std(), stopDeadline(j.Attempt)}
}

// trackRun keeps a job among the runs until it is charged, so that no budget is free twice.
// Its nodes are free sooner, as soon as its processes are gone.
func (s *State) trackRun(old, j *job.Job) {
	p := &s.policy
	now := occupancyOf(j)
	if now == occupancyOf(old) {
		return
	}
	s.reschedule = true
	if run := p.runs[j.ID]; run != nil {
		if run.Shares != nil && (!now.present || now.exited) {
			p.starts.freed++
		}
		p.Cluster.End(run)
		delete(p.runs, j.ID)
	}
	if !now.present {
		return
	}
	a := j.Attempt
	run := &sched.Run{ID: j.ID, Request: p.Request(j), Started: sched.At(a.Started.Add(a.Paused)), Yielded: now.yielded, Stopping: !now.running}
	run.StopBy = now.stopBy
	if now.suspended {
		run.Suspended = sched.At(a.Suspended)
	}
	if !now.exited {
		run.Shares = s.TypedShares(a)
	}
	p.runs[j.ID] = run
	p.Cluster.Start(run)
}

// Shares is what a run holds, as the scheduler counts it.
func Shares(a *job.Attempt) []sched.Share {
	shares := make([]sched.Share, len(a.Parts))
	for i, part := range a.Parts {
		shares[i] = sched.Share{Node: part.Node, Procs: part.Slots.Len(), Mem: part.Mem, Named: part.Amounts()}
	}
	return shares
}

// loadPolicy reads the scheduler's own records, after the configuration and hosts and before any job.
func (s *State) loadPolicy(r store.Reader) (err error) {
	p := &s.policy
	if p.Policy == nil || len(s.foundGPUs()) > 0 {
		s.policyReconfigured()
	}
	p.paused, err = store.Get[*pause](r, records.PauseKey)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	p.Usage.Past = sched.PastUsage{}
	return errors.Join(
		store.Each(r, records.UsagePrefix, func(_ string, u usage) error {
			p.Usage.Past[sched.Subject{Kind: u.Kind, Name: u.Name}] = &u.Record
			return nil
		}),
		store.Each(r, records.ReservationPrefix, func(_ string, b *records.Booking) error {
			p.booked = append(p.booked, b)
			return nil
		}))
}
