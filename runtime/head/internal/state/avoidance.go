package state

import (
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// A job that a node turns away for something of its owner's tries other nodes. Only when they
// lack it too does the node's verdict stand: the job fails or is postponed.

const (
	// maxNodesTried is how many nodes may turn a job away before their verdict stands.
	maxNodesTried = 10
	// maxNodesTriedIfKnown applies instead while some node is known to have the owner's account.
	maxNodesTriedIfKnown = 100
	// avoidFor is how long a job stays off a node that may have been mended meanwhile.
	avoidFor = 30 * time.Minute
)

// turnedAway reports whether a part did not start for something that the node lacked.
func turnedAway(r *job.Result) bool {
	return r.Lacks != "" && (r.Cause == job.Rejected || r.Cause == job.Postponed)
}

// avoid adds a node to those that an edited job stays off.
func (s *State) avoid(j *job.Job, node string) {
	if !slices.Contains(j.Avoidance.Nodes, node) {
		j.Avoidance.Nodes = append(slices.Clip(j.Avoidance.Nodes), node)
	}
	// Rounded, so that alike jobs still share their kind.
	j.Avoidance.Until = s.now.Add(avoidFor).Truncate(time.Minute)
}

// hasOtherNodes reports whether the job is to try nodes that it does not avoid. Busy ones and those that are down count.
func (s *State) hasOtherNodes(j *job.Job, lack job.Lack) bool {
	limit := maxNodesTried
	if lack == job.LacksAccount && s.suspicions.knownSomewhere(ownerOf(j), s.now) {
		limit = maxNodesTriedIfKnown
	}
	waiting := *j
	waiting.Phase = job.Waiting
	return len(j.Avoidance.Nodes) < limit && s.policy.Impossible(sched.At(s.now), s.policy.Request(&waiting)) == nil
}

// avoidForArray spares the elements that have yet to start from each finding out about the node.
func (s *State) avoidForArray(element job.ID, node string, lack job.Lack) {
	array := s.arrayOf(element)
	if array == nil || slices.Contains(array.Avoidance.InForce(), node) {
		return
	}
	array = edit(array)
	s.avoid(array, node)
	if s.hasOtherNodes(array, lack) {
		s.save(array)
	}
}

// reviewRejection keeps a job from failing for an account that another node has, or may have.
func (s *State) reviewRejection(j *job.Job) {
	r := *j.Attempt.Result
	if !turnedAway(&r) || r.Cause != job.Rejected {
		return
	}
	owner, first := ownerOf(j), j.Attempt.Parts[0].Node
	switch {
	case s.hasOtherNodes(j, r.Lacks) || s.suspicions.knownSomewhere(owner, s.now):
	case !j.Attempt.Launched && len(j.Avoidance.Nodes) < maxNodesTried && !s.suspicions.denied(first, owner, s.now):
		// The first node gets no Start until the others are ready, so it has yet to be heard.
		s.order(first, link.Order{LookUp: &owner})
	default:
		return
	}
	r.Cause = job.Postponed
	r.Exit = job.ExitNotStarted.Exit()
	j.Attempt.Result = &r
}

// OwnerUnknown takes a node's answer to LookUp. The jobs that waited for it try once more, and fail if nothing has changed.
func (s *State) OwnerUnknown(host string, owner link.Owner) {
	if s.suspicions.denied(host, owner, s.now) {
		return
	}
	s.suspicions.addDenial(host, owner, s.now)
	s.liftAvoidance(func(j *job.Job) bool {
		return ownerOf(j) == owner && ranOutOfNodes(j) && j.Attempt != nil && j.Attempt.Parts[0].Node == host
	})
}

// postpone makes an edited job wait before its next attempt, unless it has other nodes to try.
func (s *State) postpone(j *job.Job, why *job.Event) {
	r := j.Attempt.Result
	if turnedAway(r) && s.hasOtherNodes(j, r.Lacks) {
		return
	}
	j.After = s.now.Add(stageInRetry)
	if turnedAway(r) {
		j.Avoidance.Until = j.After
	}
	s.notify(j, job.NoticeAborted, listOf(why)...)
}

// ranOutOfNodes reports whether the job's start time is one that postpone set for want of other nodes.
func ranOutOfNodes(j *job.Job) bool {
	return !j.After.IsZero() && j.After.Equal(j.Avoidance.Until)
}

// expireAvoidance lets an edited job try the nodes again, once it is time. They still count as tried, unless all were.
func (s *State) expireAvoidance(j *job.Job) {
	switch {
	case j.Avoidance.Until.After(s.now):
	case ranOutOfNodes(j):
		j.Avoidance = job.Avoidance{}
	default:
		j.Avoidance.Until = time.Time{}
	}
}

// liftAvoidance gives the chosen jobs a fresh start at once, after a sign that what they lacked is back.
func (s *State) liftAvoidance(chosen func(*job.Job) bool) {
	var ids []job.ID
	for j := range s.ScanJobs() {
		if j.Phase == job.Waiting && j.Avoidance.Nodes != nil && chosen(j) {
			ids = append(ids, j.ID)
		}
	}
	for _, id := range ids {
		j := edit(s.record(id))
		if ranOutOfNodes(j) {
			j.After = time.Time{}
		}
		j.Avoidance = job.Avoidance{}
		s.save(j)
	}
}
