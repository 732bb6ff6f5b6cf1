package state

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/rolling"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
)

// This file joins package rolling to the hosts and the store.

// goneAfter is how many times nodeDownAfter a host is silent before a reboot stops waiting for it.
const goneAfter = 3

func (s *State) loadReboot(r store.Reader) (err error) {
	s.absences.serving = s.now
	s.Reboot, err = store.Get[rolling.Run](r, records.RebootKey)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	s.absences.rebooting = true
	return err
}

func (s *State) putReboot(run rolling.Run) {
	s.Reboot = run
	s.write(store.Put(records.RebootKey, run))
	s.absences.rebooting = true
	s.noteAbsenceNews()
}

// IsHead reports whether a reboot of the host stops a server.
func (v *View) IsHead(name string) bool {
	return !v.Site.OneMachine && slices.Contains(v.Settings.Spec.Server.Hosts, name)
}

// RebootHosts is the nodes of the latest rolling reboot.
func (v *View) RebootHosts() (hosts []*Host) {
	for h := range v.Hosts() {
		if h.Node != nil && h.Reboot.Stage != "" && h.Reboot.Run == v.Reboot.ID {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// PlanReboot checks a request, and gives the run that it asks for with its nodes. That is the one in progress if it is the same.
func (v *View) PlanReboot(c access.Caller, ask *api.NewReboot) (run rolling.Run, hosts []*Host, err error) {
	hosts, err = v.namedNodes(ask.Nodes)
	if err == nil {
		hosts, err = notAway(hosts)
	}
	if err == nil {
		err = v.mayReboot(c, ask.Command, hosts)
	}
	if err != nil {
		return run, nil, err
	}
	run = rolling.Run{By: c.String(), State: api.RebootRunning, Restoration: v.Restoration.ID}
	run.RebootOptions, err = rolling.Complete(ask.RebootOptions, len(hosts))
	if err != nil {
		return run, nil, err
	}
	last := v.RebootHosts()
	out := slices.IndexFunc(last, func(h *Host) bool { return h.Reboot.Stage.Out() })
	switch running := v.Reboot.State == api.RebootRunning; {
	case running && run.RebootOptions == v.Reboot.RebootOptions && slices.Equal(hosts, last):
		return v.Reboot, hosts, nil
	case running:
		err = refusal.Errorf(refusal.BadState, "a reboot by %s is in progress: see torsion reboot --status, or end it with --cancel", v.Reboot.By)
	case out >= 0:
		err = refusal.Errorf(refusal.BadState, "%s has yet to come back from the last reboot: see torsion reboot --status", last[out].Name)
	}
	return run, hosts, err
}

func (v *View) mayReboot(c access.Caller, command string, hosts []*Host) error {
	err := c.Require(access.Operator, "reboot nodes")
	if command != "" {
		err = c.Require(access.Root, "run a command on nodes")
	}
	if err == nil && command != "" && v.Site.OneMachine {
		return refusal.Errorf(refusal.BadValue, "the nodes of torsion local are this machine, so it runs no command on them")
	}
	head := slices.IndexFunc(hosts, func(h *Host) bool { return v.IsHead(h.Name) })
	if err == nil && head >= 0 {
		return c.Require(access.Root, "reboot "+hosts[head].Name+", which is a head")
	}
	return err
}

// StartReboot begins a rolling reboot.
func (s *State) StartReboot(c access.Caller, ask *api.NewReboot) error {
	run, hosts, err := s.PlanReboot(c, ask)
	if err != nil || run.ID != 0 {
		return err
	}
	detail := fmt.Sprintf("begun, %d at a time", run.Batch)
	if run.Command != "" {
		detail += ", each after a command" // whose text may hold secrets
	}
	defer s.audited(c, api.AuditEntry{Action: api.AuditReboot, Targets: namesOf(hosts), Detail: detail})()
	// The run is stored last. Turns that a crash leaves without it belong to none.
	run.ID = max(s.now.UnixNano(), s.Reboot.ID+1)
	run.Started = s.now
	for _, h := range hosts {
		s.changeHost(h.Name, func(h *Host) { h.Reboot = rolling.Turn{Run: run.ID, Stage: api.RebootWaiting, Since: s.now} })
	}
	s.putReboot(run)
	return nil
}

// CancelReboot gives no more nodes their turn.
func (s *State) CancelReboot(c access.Caller) error {
	if err := c.Require(access.Operator, "cancel a reboot"); err != nil {
		return err
	}
	run := s.Reboot
	if run.State != api.RebootRunning {
		return refusal.Errorf(refusal.BadState, "no reboot is in progress")
	}
	defer s.audited(c, api.AuditEntry{Action: api.AuditReboot, Detail: "cancelled"})()
	run.State = api.RebootCancelled
	run.Why = "by " + c.String()
	s.putReboot(run)
	s.stepReboot() // now, or a new run in this batch would leave the nodes of this one draining
	return nil
}

// ResumeReboot goes on with the nodes that have not had their turn.
func (s *State) ResumeReboot(c access.Caller) error {
	run := s.Reboot
	ahead := slices.DeleteFunc(s.RebootHosts(), func(h *Host) bool { return !h.Reboot.Stage.Ahead() })
	switch err := s.mayReboot(c, run.Command, ahead); {
	case err != nil || run.State == api.RebootRunning:
		return err
	case len(ahead) == 0:
		return refusal.Errorf(refusal.BadState, "no node is waiting for a reboot")
	case run.Restoration != s.Restoration.ID:
		return refusal.Errorf(refusal.BadState, "that reboot is from a backup, which does not know the nodes that were rebooted since: name those that are left")
	}
	defer s.audited(c, api.AuditEntry{Action: api.AuditReboot, Targets: namesOf(ahead), Detail: "resumed"})()
	run.State = api.RebootRunning
	run.Why = ""
	s.putReboot(run)
	return nil
}

// RebootAnswered takes a mom's answer to an order of the rolling reboot.
func (s *State) RebootAnswered(host string, o link.RebootOutcome) {
	if s.Host(host) != nil {
		o.Failure = oneLine(fmt.Sprintf("%.400s", o.Failure))
		s.changeHost(host, func(h *Host) { h.Reboot = h.Reboot.Answered(o) })
	}
}

func (s *State) orderReboot(h *Host) {
	if o := s.Reboot.Order(h.Reboot, h.Facts.Boot); o != nil {
		s.order(h.Name, link.Order{Reboot: o})
	}
}

func (s *State) stepReboot() {
	hosts := s.RebootHosts()
	nodes := make([]rolling.Node, len(hosts))
	for i, h := range hosts {
		freeAt, _ := s.policy.Cluster.BusyUntil(h.Name)
		nodes[i] = rolling.Node{
			Name: h.Name, Turn: h.Reboot, Head: s.IsHead(h.Name), Booted: h.Facts.Boot, Unhealthy: h.Unhealthy,
			Ready: h.ready && h.Power.State == "", Asleep: h.Power.State.Saving(), Gone: s.silentFor(h, goneAfter) && !h.Power.State.Saving(),
			Jobs: len(h.Tenants), FreeAt: int64(freeAt),
		}
	}
	run := s.Reboot
	more := run.Step(nodes, s.rebootCluster())
	// The run comes first: a crash may lose a node's failure, which is found again, but not the stop that it causes.
	if run != s.Reboot {
		s.putReboot(run)
	}
	for i, n := range nodes {
		if n.Turn != hosts[i].Reboot {
			s.takeTurn(n.Name, n.Turn)
		}
	}
	s.absences.rebooting = more
}

// ServersCounted takes the number of servers that could lead. A head's mom does not show that its server and its member of etcd work.
func (s *State) ServersCounted(n int) {
	s.absences.servers = n
	if c := s.rebootCluster(); n >= c.Heads || c.HeadAway != "" {
		s.absences.tooFew = time.Time{}
	} else if s.absences.tooFew.IsZero() {
		s.absences.tooFew = s.now
	}
}

func (s *State) rebootCluster() rolling.Cluster {
	c := rolling.Cluster{Now: s.now, Listening: s.absences.serving, Restoration: s.Restoration.ID, Servers: s.absences.servers}
	if since := s.absences.tooFew; !since.IsZero() {
		c.ServerGone = s.now.Sub(since) >= goneAfter*s.Settings.Spec.Server.NodeDownAfter.Std()
	}
	for _, name := range s.Settings.Spec.Server.Hosts {
		h := s.Host(name)
		if h == nil || !s.IsHead(name) {
			continue
		}
		c.Heads++
		if !h.Connected {
			c.HeadAway = name
		}
		if s.silentFor(h, goneAfter) {
			c.HeadGone = name
		}
	}
	return c
}

// takeTurn sets a failed node offline, since it may be half upgraded or yet reboot. A mark that it has already is left as it is.
func (s *State) takeTurn(name string, turn rolling.Turn) {
	if !turn.Stage.Ahead() && !turn.Stage.Out() {
		detail := strings.TrimSuffix(string(turn.Stage)+": "+turn.Why, ": ")
		defer s.audited(access.Caller{Host: s.Site.Host}, api.AuditEntry{Action: api.AuditReboot, Targets: []string{name}, Detail: detail})()
	}
	h := s.changeHost(name, func(h *Host) {
		h.Reboot = turn
		if turn.Stage == api.RebootFailed && !h.Offline {
			h.Offline = true
			h.Fault = "reboot failed: " + turn.Why
		}
	})
	s.orderReboot(h)
}
