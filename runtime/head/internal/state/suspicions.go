package state

import (
	"maps"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// What a node lacks for a user may be the user's fault. It counts against the node
// only once another node has shown that the same user's jobs can start.

const (
	// confirmWithin is how soon the other node must show that. Later, the first may have recovered.
	confirmWithin = 10 * time.Minute
	// ownersRememberedFor is how long what a node did with an owner's jobs is remembered.
	ownersRememberedFor = time.Hour
)

// suspicions is what nodes have lately done with each owner's jobs. It is not stored: the next jobs show it again.
type suspicions struct {
	byNode map[string]map[link.Owner]*suspicion
	// known is the node that last had each owner's account.
	known map[link.Owner]witness
	// denials is when a node that was asked has said that it does not know an owner.
	denials map[denial]time.Time
	// scriptStarted is when each user's last script started.
	scriptStarted map[string]time.Time
	// doubted is, by user, the one node that keeps failing their jobs, while nothing shows whose fault that is.
	doubted map[string]witness
}

type denial struct {
	node  string
	owner link.Owner
}

type witness struct {
	node string
	at   time.Time
}

// suspicion is one node's turning away of one owner's jobs.
type suspicion struct {
	lack    job.Lack
	message string
	last    time.Time
	// jobs were turned away in a row, and so many of them are confirmed to be the node's fault.
	jobs, confirmed int
	// nowhereElse is set if a job had no other node, which could have confirmed it.
	nowhereElse bool
}

func ownerOf(j *job.Job) link.Owner { return link.Owner{User: j.Owner, Group: j.Group} }

func (x *suspicions) knownSomewhere(owner link.Owner, now time.Time) bool {
	w, found := x.known[owner]
	return found && now.Sub(w.at) < ownersRememberedFor
}

func (x *suspicions) denied(node string, owner link.Owner, now time.Time) bool {
	at, found := x.denials[denial{node, owner}]
	return found && now.Sub(at) <= confirmWithin
}

func (x *suspicions) addDenial(node string, owner link.Owner, now time.Time) {
	if x.denials == nil {
		x.denials = map[denial]time.Time{}
	}
	maps.DeleteFunc(x.denials, func(_ denial, at time.Time) bool { return now.Sub(at) > confirmWithin })
	x.denials[denial{node, owner}] = now
}

func (x *suspicions) add(node string, owner link.Owner, r *job.Result, now time.Time) *suspicion {
	if x.byNode == nil {
		x.byNode = map[string]map[link.Owner]*suspicion{}
	}
	if x.byNode[node] == nil {
		x.byNode[node] = map[link.Owner]*suspicion{}
	}
	one := x.byNode[node][owner]
	if one == nil || one.lack != r.Lacks || now.Sub(one.last) > confirmWithin {
		one = &suspicion{lack: r.Lacks}
		x.byNode[node][owner] = one
	}
	one.jobs++
	one.message = r.Message
	one.last = now
	if r.Lacks == job.LacksAccount && x.known[owner].node == node {
		delete(x.known, owner)
	}
	return one
}

// nodesThatLacked lists those that have turned the owner away, and forgets what is too old.
func (x *suspicions) nodesThatLacked(owner link.Owner, now time.Time) []string {
	var nodes []string
	for node, owners := range x.byNode {
		maps.DeleteFunc(owners, func(_ link.Owner, one *suspicion) bool { return now.Sub(one.last) > ownersRememberedFor })
		if len(owners) == 0 {
			delete(x.byNode, node)
		}
		if owners[owner] != nil {
			nodes = append(nodes, node)
		}
	}
	slices.Sort(nodes)
	return nodes
}

// weighStart takes the first report on a part of an edited job that shows whether it started.
func (s *State) weighStart(j *job.Job, rank int, p link.Progress) {
	node := j.Attempt.Parts[rank].Node
	switch {
	case p.Stage == job.Running || p.Result.Cause == job.ScriptEnded:
		s.ownerServed(node, ownerOf(j), rank == 0)
	case turnedAway(p.Result):
		one := s.suspicions.add(node, ownerOf(j), p.Result, s.now)
		s.avoid(j, node)
		one.nowhereElse = len(j.Avoidance.Nodes) == 1 && !s.hasOtherNodes(j, one.lack)
		if one.jobs >= s.Settings.Spec.Server.MaxStartFailures {
			s.avoidForArray(j.ID, node, one.lack)
		}
		s.judgeNode(node)
	}
}

// ownerServed follows the start of a part. One without the script shows only that the node has the account.
func (s *State) ownerServed(node string, owner link.Owner, ranScript bool) {
	x := &s.suspicions
	if x.known == nil {
		x.known = map[link.Owner]witness{}
	}
	x.known[owner] = witness{node, s.now}
	if ranScript {
		s.scriptStarted(node, owner.User)
	}
	shown := func(one *suspicion) bool { return one != nil && (ranScript || one.lack == job.LacksAccount) }

	others := x.nodesThatLacked(owner, s.now)
	if shown(x.byNode[node][owner]) {
		// What was lacking is back, and so it may be on the other nodes.
		for _, other := range others {
			delete(x.byNode[other], owner)
		}
		s.liftAvoidance(func(j *job.Job) bool { return ownerOf(j) == owner })
	}
	for _, one := range x.byNode[node] {
		if shown(one) {
			one.jobs, one.confirmed = 0, 0
		}
	}
	for _, other := range others {
		one := x.byNode[other][owner]
		if shown(one) && s.now.Sub(one.last) <= confirmWithin && one.confirmed < one.jobs {
			one.confirmed = one.jobs
			s.judgeNode(other)
		}
	}
}

// judgeNode takes a node out of service once enough of the jobs that it turned away are its own fault.
func (s *State) judgeNode(node string) {
	h, limit := s.Host(node), s.Settings.Spec.Server.MaxStartFailures
	if h == nil || h.Offline || limit == 0 {
		return
	}
	jobs, conclusive := 0, false
	users := map[string]bool{}
	var message string
	for owner, one := range s.suspicions.byNode[node] {
		counted := one.confirmed
		if one.lack == job.LacksHomes && one.nowhereElse {
			counted = one.jobs
		}
		if counted == 0 {
			continue
		}
		jobs += counted
		users[owner.User] = true
		message = max(message, one.message) // any will do, but not by the map's order
		// One home or one quota may well differ from node to node. An account, or having homes at all, should not.
		conclusive = conclusive || one.confirmed > 0 && one.lack != job.LacksOther && s.fewNodesLacked(owner)
	}
	if jobs >= limit && (conclusive || len(users) > 1) {
		s.changeHost(node, func(h *Host) { h.takeOut(jobs, oneLine(message)) })
	}
}

// fewNodesLacked is false for a user who is the exception, such as one with an account on a single node.
func (s *State) fewNodesLacked(owner link.Owner) bool {
	lacking := len(s.suspicions.nodesThatLacked(owner, s.now))
	nodes := 0
	for h := range s.Hosts() {
		if h.Node != nil {
			nodes++
		}
	}
	return lacking < maxNodesTried && lacking <= (nodes+1)/2
}

// clearSuspicions follows an operator's word that a node is fit for jobs.
func (s *State) clearSuspicions(h *Host) {
	if h.Fault == "" && h.failures.count == 0 && s.suspicions.byNode[h.Name] == nil {
		return
	}
	delete(s.suspicions.byNode, h.Name)
	s.liftAvoidance(func(j *job.Job) bool { return slices.Contains(j.Avoidance.Nodes, h.Name) })
}
