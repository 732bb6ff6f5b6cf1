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
	// user owns the last of the jobs, and all of them unless there are severalUsers.
	user         string
	severalUsers bool
}

func (f failedStarts) plus(user string, now time.Time) failedStarts {
	if f.count == 0 {
		return failedStarts{count: 1, since: now, user: user}
	}
	return failedStarts{count: f.count + 1, since: f.since, user: user, severalUsers: f.severalUsers || user != f.user}
}

// countStartFailures takes a node out of service once too many starts in a row have failed there.
func (s *State) countStartFailures(host string, j *job.Job, r job.Result) {
	limit := s.Settings.Spec.Server.MaxStartFailures
	switch h := s.Host(host); {
	case r.Cause == job.ScriptEnded && h.failures.count > 0:
		s.changeHost(host, func(h *Host) { h.failures = failedStarts{} })
	// A job that has failed this often fails everywhere, and must not take the cluster down with it.
	case r.Cause == job.NodeFault && !r.Unhealthy && limit > 0 && j.Faults < limit:
		failures := h.failures.plus(j.Owner, s.now)
		takeOut := failures.count >= limit && !h.Offline && !s.mayBeOwnersFault(host, j, failures)
		s.changeHost(host, func(h *Host) {
			h.failures = failures
			if takeOut {
				h.takeOut(failures.count, r.Message)
			}
		})
	}
}

// mayBeOwnersFault reports whether only this user's jobs fail on the node, and they fail
// on another too and start on none, as when the site's prologue trips over one account.
func (s *State) mayBeOwnersFault(host string, j *job.Job, failures failedStarts) bool {
	startedSince := !s.suspicions.known[ownerOf(j)].at.Before(failures.since)
	if failures.severalUsers || startedSince {
		return false
	}
	for other := range s.Hosts() {
		if other.Name != host && other.failures.user == j.Owner {
			return true
		}
	}
	return false
}

func (h *Host) takeOut(jobs int, lastMessage string) {
	h.Offline = true
	h.Fault = fmt.Sprintf("%d jobs in a row failed to start: %s", jobs, lastMessage)
}
