// Package power decides when nodes are switched off and on. It is functions of values, which the server and the simulator share.
package power

import (
	"cmp"
	"fmt"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	// retryOffAfter is how long a node stays on that could not be switched off.
	retryOffAfter = time.Hour
	// repeatOnEvery covers a lost order, and one that came while the node was still shutting down.
	repeatOnEvery = 30 * time.Second
	// scriptGrace is how long after its timeout a script is surely gone.
	scriptGrace = 5 * time.Second
)

// Status is what the store keeps of a node's power.
type Status struct {
	State api.PowerState `json:"state,omitempty"`
	Since time.Time      `json:"since,omitzero"`
	// Switched is when the on script was last started, or when the off script ended.
	Switched time.Time `json:"switched,omitzero"`
	Fault    string    `json:"fault,omitempty"`
	// Asked is an operator's wish that it be woken. It stays on until KeepUntil, idle or not.
	Asked     bool      `json:"asked,omitempty"`
	KeepUntil time.Time `json:"keepUntil,omitzero"`
}

// Node is a node as power saving sees it.
type Node struct {
	Name string
	Status
	// Switchable says that the configuration lets it be switched off.
	Switchable bool
	Offline    bool
	// Needed says that it must be on, though not for a job.
	Needed    bool
	Connected bool
	// Silent says that it has been without a session for longer than a server's restart explains.
	Silent  bool
	Healthy bool
	// IdleSince is zero unless it is in service and has no job.
	IdleSince time.Time
}

// Switch is a script to be run for a node.
type Switch struct {
	Node   string
	On     bool
	Script spec.Hook
}

func (s Status) enter(state api.PowerState, now time.Time) Status {
	return Status{State: state, Since: now, KeepUntil: s.KeepUntil}
}

// Stop is the status of a node whose off script is started now.
func (s Status) Stop(now time.Time) Status { return s.enter(api.PowerStopping, now) }

// Wake is the status of a node whose on script is started now.
func (s Status) Wake(now time.Time) Status {
	s = s.enter(api.PowerWaking, now)
	s.Switched = now
	return s
}

// Changing reports whether Follow may have news although nothing is heard of the node.
func (s Status) Changing() bool { return s.State != "" && s.State != api.PowerAsleep || s.Asked }

// Ended takes the end of a script. failure is empty if it has succeeded.
func (s Status) Ended(on bool, failure string, now time.Time) Status {
	switch {
	case !on && s.State == api.PowerStopping:
		s.Switched = now
		if failure != "" {
			s.Fault = "power.off failed: " + failure
		}
	case on && failure != "" && (s.State == api.PowerWaking || s.State == api.PowerLost):
		s.State = api.PowerLost
		s.Fault = "power.on failed: " + failure
	}
	return s
}

// Follow is a node's next status, and whether to start its on script. downAfter is the silence after which a session ends.
func Follow(n Node, p *spec.Power, downAfter time.Duration, now time.Time) (next Status, switchOn bool) {
	s := n.Status
	switch s.State {
	case api.PowerStopping:
		return followStop(n, p, downAfter, now), false
	case api.PowerWaking:
		overdue := now.Sub(s.Since) >= p.GiveUpAfter()
		switch {
		case n.Healthy, overdue && n.Connected:
			return s.enter("", now), false
		case overdue:
			s.State = api.PowerLost
			s.Fault = fmt.Sprintf("it did not come back within %s of power.on", p.GiveUpAfter())
		case !n.Connected && now.Sub(s.Switched) >= min(repeatOnEvery, p.WakeTime.Std()):
			s.Switched = now
			switchOn = true
		}
		s.Asked = false
		return s, switchOn
	}
	switch {
	case n.Connected && s.State != "": // late, or switched on by hand
		return s.enter("", now), false
	case n.Connected:
		s.Asked = false
	case s.Asked, n.Needed && s.State != api.PowerLost, s.State == api.PowerAsleep && !n.Switchable && !n.Offline:
		return s.Wake(now), true
	case s.State == api.PowerLost && !n.Offline && now.Sub(s.Switched) >= p.GiveUpAfter():
		s.Switched = now
		switchOn = true
	}
	return s, switchOn
}

// followStop gives a node jobs again only when no script can still cut its power.
func followStop(n Node, p *spec.Power, downAfter time.Duration, now time.Time) Status {
	s := n.Status
	ended := cmp.Or(s.Switched, s.Since.Add(p.Off.Timeout.Std()+scriptGrace))
	patience := max(p.GiveUpAfter(), 2*downAfter)
	if s.Fault != "" {
		patience = 2 * downAfter
	}
	switch {
	case n.Silent && !now.Before(ended):
		asleep := s.enter(api.PowerAsleep, now)
		asleep.Asked = s.Asked
		return asleep
	case n.Connected && now.Sub(ended) >= patience:
		fault := cmp.Or(s.Fault, fmt.Sprintf("it was still on %s after power.off", patience))
		return Status{Since: now, Fault: fault, KeepUntil: now.Add(retryOffAfter)}
	}
	return s
}
