package sched

import (
	"maps"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// This file says how a victim gives way, and how long that takes.

// yieldingOf spares no preemptee: one that may not run again is cancelled instead of requeued.
func (p *Policy) yieldingOf(qos string, rerunnable bool) spec.Yielding {
	y := p.YieldingOf(qos)
	if y.Preemption == spec.PreemptByRequeue && !rerunnable {
		y.Preemption = spec.PreemptByCancel
	}
	return y
}

func (r *Request) suspends() bool { return r.Yields.Preemption == spec.PreemptBySuspend }

// Grace is how long the run may stay if it is preempted now, or has been. That never takes it past its walltime.
func (r *Run) Grace(now Time) Time {
	if r.Stopping {
		return max(0, r.StopBy-now)
	}
	return max(0, min(Time(r.Yields.Grace), r.end()-now))
}

// Preempted is the run after it has been told to yield, or nil if it is gone at once.
func (r *Run) Preempted(now Time) *Run {
	after := *r
	switch grace := r.Grace(now); {
	case r.suspends():
		after.Suspended, after.Yielded = now, true
	case grace > 0:
		after.Stopping, after.StopBy = true, now+grace
	default:
		return nil
	}
	return &after
}

// graceOn is the longest that one of the runs may stay on the nodes of the portions.
func (t *timeline) graceOn(portions []portion, runs []*Run) Time {
	var longest Time
	wanted := t.policy.nodesOf(portions)
	for _, run := range runs {
		grace := run.Grace(t.now)
		if grace > longest && slices.ContainsFunc(t.cluster.portions(run), func(p portion) bool { return wanted.has(p.node) }) {
			longest = grace
		}
	}
	return longest
}

// leavers are in no order.
func (s *pass) leavers() []*Run { return slices.Collect(maps.Keys(s.leaving)) }

// delayed is the request of a job that holds its nodes from now, but starts that much later.
func (r *Request) delayed(by Time) *Request {
	longer := *r
	longer.Walltime = min(Unknown, r.Walltime+by)
	return &longer
}

// Keeps reports whether the plan serves every job that has preempted others, and stops no further job.
func (p *Plan) Keeps(promises []Promise) bool {
	for _, promise := range promises {
		id := promise.Job.ID
		held := slices.ContainsFunc(p.Promises, func(o Promise) bool { return o.Preempted && o.Job.ID == id })
		starts := slices.ContainsFunc(p.Starts, func(o Start) bool { return o.Job.ID == id })
		if promise.Preempted && !held && !starts {
			return false
		}
	}
	return len(p.Preemptions) == 0
}
