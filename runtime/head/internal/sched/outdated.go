package sched

import (
	"errors"

	"github.com/torsion-hpc/torsion/runtime/job"
)

var errOutdated = errors.New("moms of an earlier release would ignore some of its options")

// NeedsCurrentMom reports whether the job must stay off nodes that are Outdated.
func (r *Request) NeedsCurrentMom() bool { return r.currentMom }

// able narrows nodes to those whose moms would do all that the job asks.
func (c *Cluster) able(r *Request, nodes nodeSet) nodeSet {
	if !r.currentMom || !nodes.meets(c.outdated) {
		return nodes
	}
	return nodes.without(c.outdated)
}

// whyOutdated is for a job that the nodes that are up could hold. It has no rule if the able ones could too.
func (s *pass) whyOutdated(r *Request) job.Reason {
	c := s.Cluster
	if !r.currentMom || c.fitsEmpty(r, c.able(r, c.up)) {
		return job.Reason{}
	}
	return s.policy.withNodes(job.Reason{Rule: job.RuleOutdatedMoms}, s.suitable(r).and(c.outdated))
}
