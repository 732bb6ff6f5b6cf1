package state

import (
	"fmt"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// failedStarts is the starts in a row that a node has failed, by its own account.
type failedStarts struct {
	count int
	since time.Time
	// message is that of the last.
	message string
	// user owns the last of the jobs, and all of them unless there are severalUsers.
	user         string
	severalUsers bool
}

func (f failedStarts) plus(user, message string, now time.Time) failedStarts {
	if f.count == 0 {
		return failedStarts{count: 1, since: now, message: message, user: user}
	}
	return failedStarts{count: f.count + 1, since: f.since, message: message, user: user, severalUsers: f.severalUsers || user != f.user}
}

// countStartFailures takes a node out of service once too many starts in a row have failed there. The job is an edited one.
func (s *State) countStartFailures(host string, j *job.Job, r job.Result) {
	limit := s.Settings.Spec.Server.MaxStartFailures
	if r.Cause == job.ScriptEnded && s.Host(host).failures.count > 0 {
		s.changeHost(host, func(h *Host) { h.failures = failedStarts{} })
	}
	if r.Cause != job.NodeFault || r.Unhealthy || limit == 0 {
		return
	}
	if s.suspicions.doubted[j.Owner].node != host {
		delete(s.suspicions.doubted, j.Owner)
	}
	h := s.Host(host)
	// A job that has failed this often fails everywhere, and must not take the cluster down with it.
	counts := j.Faults < limit
	if counts {
		h = s.changeHost(host, func(h *Host) { h.failures = h.failures.plus(j.Owner, r.Message, s.now) })
	}
	if h.failures.count < limit || h.Offline {
		return
	}
	// The site's prologue may trip over one account, so one user's failures are first compared with other nodes.
	mayBeOwners := !h.failures.severalUsers && s.suspicions.scriptStarted[j.Owner].Before(h.failures.since)
	if mayBeOwners {
		moved := s.tryElsewhere(j, host)
		if s.failsElsewhere(j.Owner, host) {
			return
		}
		if moved {
			if counts {
				s.suspicions.doubt(host, j.Owner, s.now)
			}
			return
		}
	}
	if counts {
		s.takeOutForFailures(host)
	}
}

// tryElsewhere keeps an edited job off a node, and reports whether it has others. If not, it changes nothing.
func (s *State) tryElsewhere(j *job.Job, node string) bool {
	trial := *j
	s.avoid(&trial, node)
	if !s.hasOtherNodes(&trial, job.LacksOther) {
		return false
	}
	j.Avoidance = trial.Avoidance
	return true
}

func (s *State) failsElsewhere(user, node string) bool {
	for other := range s.Hosts() {
		if other.Name != node && other.failures.user == user {
			return true
		}
	}
	return false
}

func (x *suspicions) doubt(node, user string, now time.Time) {
	if x.doubted == nil {
		x.doubted = map[string]witness{}
	}
	x.doubted[user] = witness{node, now}
}

// scriptStarted notes that a user's script can start, which settles the doubt about another node.
func (s *State) scriptStarted(node, user string) {
	x := &s.suspicions
	if x.scriptStarted == nil {
		x.scriptStarted = map[string]time.Time{}
	}
	x.scriptStarted[user] = s.now
	doubted, found := x.doubted[user]
	delete(x.doubted, user)
	if !found || doubted.node == node || s.now.Sub(doubted.at) > confirmWithin {
		return
	}
	h := s.Host(doubted.node)
	if h != nil && !h.Offline && h.failures.count >= max(1, s.Settings.Spec.Server.MaxStartFailures) {
		s.takeOutForFailures(h.Name)
	}
}

func (s *State) takeOutForFailures(host string) {
	s.changeHost(host, func(h *Host) { h.takeOut(h.failures.count, h.failures.message) })
}

func (h *Host) takeOut(jobs int, lastMessage string) {
	h.Offline = true
	h.Fault = fmt.Sprintf("%d jobs in a row failed to start: %s", jobs, lastMessage)
	if jobs == 1 {
		h.Fault = "a job failed to start: " + lastMessage
	}
}
