package state

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/power"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// This file joins package power to the hosts and the store.

const maxKeepAwake = 30 * 24 * time.Hour

// loadPower comes after the configuration, and reads the settings that it once had.
func (s *State) loadPower(r store.Reader) (err error) {
	if s.Power != nil {
		return nil
	}
	s.Power, err = store.GetBlob[*spec.Power](r, records.PowerPrefix)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	s.absences.switching = true
	return err
}

// adoptPower keeps the settings when they leave the configuration, or nothing could wake the nodes that sleep.
func (s *State) adoptPower(old, config *spec.Spec) {
	s.absences.switchable = config.Switchable()
	if config.Power != nil {
		s.Power = config.Power
	} else if old.Power != nil {
		s.out.Groups = append(s.out.Groups, store.PutBlob(records.PowerPrefix, old.Power)...)
	}
	s.absences.switching = s.Power != nil
	s.noteAbsenceNews()
}

// Wake switches nodes on, and keeps them so for a while.
func (s *State) Wake(c access.Caller, w *api.Wake) error {
	if err := c.Require(access.Operator, "wake nodes"); err != nil {
		return err
	}
	hosts, err := s.namedNodes(w.Nodes)
	if err == nil {
		hosts, err = notAway(hosts)
	}
	switch {
	case err != nil:
		return err
	case s.Power == nil:
		return refusal.Errorf(refusal.BadState, "the configuration has no power block, so there is no script to switch a node on")
	case w.Keep < 0 || w.Keep > maxKeepAwake:
		return refusal.Errorf(refusal.BadValue, "nodes can be kept on for up to 30 days")
	}
	for _, h := range hosts {
		if !h.Connected && h.Power.State == "" && !s.absences.switchable[h.Name] {
			return refusal.Errorf(refusal.BadState, "%s is down, and is not a node that power saving switches", h.Name)
		}
	}
	defer s.audited(c, api.AuditEntry{Action: api.AuditWake, Targets: namesOf(hosts)})()
	for _, h := range hosts {
		s.changeHost(h.Name, func(h *Host) {
			h.Power.Asked = true
			h.idleSince = time.Time{}
			if until := s.now.Add(w.Keep); until.After(h.Power.KeepUntil) {
				h.Power.KeepUntil = until
			}
		})
	}
	s.absences.switching = true
	s.noteAbsenceNews()
	return nil
}

// RecordSetups notes what an apply has left on hosts.
func (s *State) RecordSetups(c access.Caller, setups map[string]api.Setup) error {
	if err := c.Require(access.Root, "record what is installed"); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(setups)) {
		if s.Host(name) != nil {
			s.changeHost(name, func(h *Host) {
				h.Setup = setups[name]
				h.Power.KeepUntil = time.Time{}
			})
		}
	}
	return nil
}

// Switched takes the end of a power script. failure is empty if it has succeeded.
func (s *State) Switched(sw power.Switch, failure string) {
	if s.Host(sw.Node) != nil {
		s.changeHost(sw.Node, func(h *Host) { h.Power = h.Power.Ended(sw.On, oneLine(failure), s.now) })
	}
}

func (s *State) powerNode(h *Host) power.Node {
	switchable := s.absences.switchable[h.Name]
	n := power.Node{
		Name: h.Name, Status: h.Power, Switchable: switchable, Offline: h.Offline,
		Connected: h.Connected, Silent: s.silentFor(h, 1), Healthy: !h.Down(), IdleSince: h.idleSince,
		// A restored server starts no job until the node has reported, and cannot know whether it is off.
		Needed: switchable && s.awaited[h.Name] || h.Power.State == api.PowerAsleep && h.Reboot.Stage == api.RebootDraining,
	}
	if s.RebootStage(h) != "" {
		n.IdleSince = time.Time{}
	}
	if s.Site.OneMachine { // no script runs, so the mom stays and the node is only taken to be off
		n.Connected = h.Power.State == "" || h.Power.State == api.PowerWaking
		n.Silent = !n.Connected
	}
	return n
}

// followPower reports whether some node is between two states.
func (s *State) followPower() (changing bool) {
	for _, h := range slices.Collect(s.Hosts()) {
		if h.Node == nil || h.Away() != "" {
			continue
		}
		next, switchOn := power.Follow(s.powerNode(h), s.Power, s.Settings.Spec.Server.NodeDownAfter.Std(), s.now)
		if next != h.Power {
			s.changeHost(h.Name, func(h *Host) { h.Power = next })
		}
		if switchOn {
			s.switchNode(power.Switch{Node: h.Name, On: true, Script: s.Power.On})
		}
		changing = changing || next.Changing()
	}
	return changing
}

// balancePower returns when it is next due.
func (s *State) balancePower() sched.Time {
	var nodes []power.Node
	for h := range s.Hosts() {
		if s.absences.switchable[h.Name] {
			nodes = append(nodes, s.powerNode(h))
		}
	}
	changes := power.Balance(nodes, s.Power, s.now, func() sched.Demand {
		d := s.policy.Demand(sched.At(s.now))
		s.absences.rested += d.Rest
		return d
	})
	for _, i := range changes.On {
		s.changeHost(nodes[i].Name, func(h *Host) { h.Power = h.Power.Wake(s.now) })
		s.switchNode(power.Switch{Node: nodes[i].Name, On: true, Script: s.Power.On})
	}
	for _, i := range changes.Off {
		s.changeHost(nodes[i].Name, func(h *Host) { h.Power = h.Power.Stop(s.now) })
		s.switchNode(power.Switch{Node: nodes[i].Name, Script: s.Power.Off})
	}
	return changes.Due
}

// switchNode runs no script where the nodes are this machine, and the names in the files are those of a real site.
func (s *State) switchNode(sw power.Switch) {
	if s.Site.OneMachine {
		s.Switched(sw, "")
	} else {
		s.out.Switches = append(s.out.Switches, sw)
	}
}
