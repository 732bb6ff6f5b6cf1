package state

import (
	"maps"
	"slices"
	"time"
)

// A node's silence counts only while the server listens. So the state asks to be advanced at
// short intervals, and takes a longer one for a pause: the process was stopped, the machine
// suspended, a commit stalled, or the clock set.

// listenEvery is the longest time between two calls of Advance that Due asks for.
func (s *State) listenEvery() time.Duration {
	return min(time.Second, s.Settings.Spec.Server.NodeDownAfter.Std()/8)
}

// nextListen is zero if there is no job that could be given up.
func (s *State) nextListen() time.Time {
	if len(s.loads) == 0 || s.listenEvery() == 0 {
		return time.Time{}
	}
	return s.now.Add(s.listenEvery())
}

// setTime moves to now, and takes a pause since the last time out of every host's silence.
func (s *State) setTime(now time.Time) {
	elapsed := now.Sub(s.now)
	s.now = now
	if elapsed >= 0 && elapsed <= 2*s.listenEvery() {
		return
	}
	// One interval does count, or a server that is always slow would never give a node up.
	pause := elapsed - min(max(elapsed, 0), s.listenEvery())
	s.listeningSince = now
	for _, name := range slices.Sorted(maps.Keys(s.away)) {
		s.changeHost(name, func(h *Host) { h.absent = h.absent.Add(pause) })
	}
	// A client that waited out the pause may be about to repeat its request.
	if pause > time.Minute {
		for i := range s.requests.order {
			s.requests.order[i].at = now
		}
	}
}

// silentSince is when the silence began of a host whose session has just ended. A pause
// may be what ended it, so the host then gets the whole time to come back.
func (s *State) silentSince(h *Host) time.Time {
	if h.Heard.Before(s.listeningSince) {
		return s.listeningSince
	}
	return earlier(h.Heard, s.now) // the clock may have been set back
}
