package sched

import (
	"errors"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// Bar is the limit, budget or setting that forbids a job to start now. It has no rule if there is none.
func (s Snapshot) Bar(now Time, r *Request) job.Reason {
	if r.stopped {
		return r.whyStopped()
	}
	if why := newPass(now, s, s.Cluster.policy).whyBarred(r); why.Rule != job.RuleSoftLimit {
		return why
	}
	return job.Reason{}
}

// PlaceOn finds a job room now, on the named hosts or on any, whatever other jobs wait. It is for an operator's order.
func (s Snapshot) PlaceOn(now Time, r *Request, hosts []string) ([]Share, error) {
	c, p := s.Cluster, s.Cluster.policy
	t, nodes, anywhere := newTimeline(now, c, s.Reservations), c.up, *r
	if len(hosts) > 0 {
		nodes, anywhere.partitions = nodes.and(p.named(hosts...).or(p.gres)), p.partitions
		anywhere.locality = nil
	}
	if len(r.chunks) == 0 {
		return nil, r.Flaw
	}
	if portions := t.place(&anywhere, now, nodes); portions != nil {
		return p.shares(portions), nil
	}
	if !c.fitsEmpty(&anywhere, nodes) {
		return nil, errors.New("too few of the nodes that are up suit it")
	}
	if !c.fitsEmpty(&anywhere, c.able(r, nodes)) {
		return nil, errOutdated
	}
	return nil, errors.New(newPass(now, s, p).plan.whyNoRoom(&anywhere, &t, nodes).String())
}
