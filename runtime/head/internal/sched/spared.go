package sched

import (
	"slices"
	"sort"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// This file explains why a job waits although it may preempt, or although enough nodes are free.

// whyOccupied is the reason for a job that running jobs leave no room. bare has neither reservations nor bookings,
// and anywhere is r without its reservation.
func (p *Plan) whyOccupied(r, anywhere *Request, bare *timeline, nodes nodeSet) job.Reason {
	s := p.pass
	why := bare.whyBusy(anywhere, nodes)
	if r.locality != nil && bare.place(anywhere.within(nil), s.now, nodes) != nil {
		return job.Reason{Rule: job.RuleNodeSet, Subject: r.locality.kinds}
	}
	if !r.Preemptor {
		return why
	}
	var yielding, spared []*Run
	for run := range s.Cluster.Runs() {
		if run.Stopping || s.leaving[run] || s.preempts(r, run) {
			yielding = append(yielding, run)
		} else {
			spared = append(spared, run)
		}
	}
	portions := bare.placeAfter(yielding, anywhere, nodes)
	if portions == nil {
		why.Spared = bare.sparedInTheWay(anywhere, yielding, spared, nodes)
		return why
	}
	delayed := r.delayed(s.graceOn(portions, yielding))
	stay := Span{s.now, s.now + delayed.Walltime}
	unbooked := *bare
	unbooked.reservations = s.reservations
	if unbooked.placeAfter(yielding, delayed, nodes) == nil {
		return otherwise(unbooked.whyShutOut(delayed, stay, s.policy.nodesOf(portions)), why)
	}
	return otherwise(s.whyPromised(stay, portions), why)
}

// otherwise is the reason if an obstacle was found, and else the fallback.
func otherwise(why, fallback job.Reason) job.Reason {
	if why.Rule == job.RuleStarting {
		return fallback
	}
	return why
}

// placeAfter places a job now, as if the runs had yielded.
func (t *timeline) placeAfter(runs []*Run, r *Request, nodes nodeSet) []portion {
	t.gone = make(map[*Run]bool, len(runs))
	for _, run := range runs {
		t.gone[run] = true
	}
	portions := t.place(r, t.now, nodes)
	t.gone = nil
	return portions
}

// sparedInTheWay is the job whose end a preemptor waits for, or nil. The spared are in order of their ends.
func (t *timeline) sparedInTheWay(r *Request, yielding, spared []*Run, nodes nodeSet) *job.Spared {
	n := sort.Search(len(spared), func(i int) bool {
		return t.placeAfter(slices.Concat(yielding, spared[:i+1]), r, nodes) != nil
	})
	if n < len(spared) {
		run := spared[n]
		cause := job.SparedNotPreemptee
		if run.Suspended != 0 {
			cause = job.SparedSuspension
		} else if run.Preemptee {
			cause = job.SparedByRank
		}
		wanted := t.policy.nodesOf(t.placeAfter(slices.Concat(yielding, spared[:n+1]), r, nodes))
		return t.sparing(run, wanted, cause)
	}
	suitable := t.suitable(r).and(nodes)
	for _, run := range slices.Concat(yielding, spared) {
		keeps := run.suspends() && !run.Stopping && (run.Mem > 0 && r.Mem > 0 || !run.Named.Least(r.Named).IsZero())
		if keeps && t.policy.nodesOf(t.cluster.portions(run)).and(suitable).count() > 0 {
			return t.sparing(run, suitable, job.SparedSuspension)
		}
	}
	return nil
}

// sparing names the run with one of its nodes, a wanted one if it has any.
func (t *timeline) sparing(run *Run, wanted nodeSet, cause job.SparedWhen) *job.Spared {
	if len(run.Shares) == 0 {
		return nil
	}
	first := max(0, slices.IndexFunc(run.Shares, func(share Share) bool {
		node, declared := t.policy.index[share.Node]
		return declared && wanted.has(node)
	}))
	return &job.Spared{Job: run.ID, Node: run.Shares[first].Node, QOS: run.Credentials[QOS], Cause: cause}
}

// whyPreempting is the reason for a job whose victims are on their way out.
func (s *pass) whyPreempting(b Booking) job.Reason {
	why := job.Reason{Rule: job.RulePreempting}
	if b.Grace > 0 {
		why.Until = s.policy.Date(s.now + b.Grace)
	}
	return s.policy.withNodes(why, s.policy.nodesOf(b.portions))
}
