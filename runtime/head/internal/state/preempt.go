package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// preempt has a victim yield as its QOS says.
func (s *State) preempt(victim *sched.Run, reason job.Event) {
	j, yields := edit(s.record(victim.ID)), victim.Yields
	if yields.Preemption == spec.PreemptBySuspend {
		j.Preempted = s.now
		_ = s.suspend(j, job.Event{Kind: job.EventSuspended, Cause: &reason}) // the next pass chooses afresh
		return
	}
	if !running(j) {
		return
	}
	stop := job.Stop{Requeue: yields.Preemption == spec.PreemptByRequeue && j.Rerunnable(), Why: &reason, Grace: s.Settings.killDelay(j)}
	if yields.Grace > 0 {
		// At its walltime a job would still get the kill delay.
		stop.Grace = min(yields.Grace, resource.Duration(victim.Grace(sched.At(s.now)))+stop.Grace)
		stop.Deadline = s.now.Add(stop.Grace.Std())
	}
	if yields.Signal != "" {
		stop.Signal, _ = job.SignalNumber(yields.Signal) // the schema has checked it
	}
	s.stop(j, stop)
}

// preemptorOf is the job for which an attempt is being stopped, or nil.
func preemptorOf(a *job.Attempt) *job.ID {
	if a.Stop == nil || a.Stop.Why == nil || a.Stop.Why.Kind != job.EventPreempted {
		return nil
	}
	return a.Stop.Why.Job
}

// stopDeadline is the end of a preempted job's grace time, or zero.
func stopDeadline(a *job.Attempt) sched.Time {
	if a.Stop == nil || a.Stop.Deadline.IsZero() || !a.Alive() {
		return 0
	}
	return sched.At(a.Stop.Deadline)
}

// boundDelay shortens a kill delay that a user has chosen, with which a preemptee could outstay its grace time.
func (t *Settings) boundDelay(j *job.Job, delay resource.Duration) resource.Duration {
	qos := t.Spec.QOS[j.QOS]
	if !qos.Preemptee {
		return delay
	}
	site := *cmp.Or(t.Spec.Queues[j.Queue].KillDelay, &t.Spec.Server.KillDelay)
	return min(delay, max(site, qos.Grace))
}

// restoreClaims gives back, after a load, the nodes that are being cleared to the jobs that they are cleared for.
func (s *State) restoreClaims() {
	p := &s.policy
	for run := range p.Cluster.Runs() {
		if !run.Stopping {
			continue
		}
		id := preemptorOf(s.record(run.ID).Attempt)
		if id == nil || p.entries[*id] == nil {
			continue
		}
		p.Promises = append(p.Promises, sched.Promise{Job: p.entries[*id], Preempted: true})
		p.claimsAwaited = s.now.Add(s.Settings.Spec.Server.NodeDownAfter.Std())
	}
}

// keepClaims comes before a pass. A claim outlasts a change of its job or of the configuration. One that was restored
// holds scheduling up until its nodes have reconnected, or the first of them would go to another job.
func (s *State) keepClaims(now sched.Time) {
	p := &s.policy
	stale := func(promise sched.Promise) bool { return promise.Preempted && p.entries[promise.Job.ID] != promise.Job }
	if slices.ContainsFunc(p.Promises, stale) {
		var current []sched.Promise // readers share the old list
		for _, promise := range p.Promises {
			if promise.Preempted {
				promise.Job = p.entries[promise.Job.ID]
			}
			if promise.Job != nil {
				current = append(current, promise)
			}
		}
		p.Promises = current
	}
	if p.claimsAwaited.IsZero() || p.Paused != "" {
		return
	}
	if s.now.Before(p.claimsAwaited) && s.anyNodeDown() && !sched.Schedule(now, p.Snapshot, p.Policy).Keeps(p.Promises) {
		p.Paused = "the server has restarted during a preemption, and waits for the nodes to reconnect"
		return
	}
	p.claimsAwaited = time.Time{}
}

// claimsDue is when restored claims stop holding scheduling up, or Never.
func (s *State) claimsDue() sched.Time {
	if !s.now.Before(s.policy.claimsAwaited) {
		return sched.Never
	}
	return sched.At(s.policy.claimsAwaited) + 1
}

func (s *State) anyNodeDown() bool {
	for h := range s.Hosts() {
		if h.Node != nil && h.Down() && !h.Offline && h.Away() == "" {
			return true
		}
	}
	return false
}
