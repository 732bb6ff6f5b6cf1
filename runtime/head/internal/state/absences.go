package state

import (
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
)

// absences says when to look at the nodes that a rolling reboot or power saving takes away. A look costs in
// proportion to the nodes, so there is one a second, and another only on news of such a node.
type absences struct {
	rebooting bool // a reboot has more to do
	switching bool // some node's power may be between two states
	news      bool
	followed  sched.Time
	rested    sched.Time // when power may next be balanced

	switchable map[string]bool
	serving    time.Time // since when this state has been loaded

	servers int       // those that could lead
	tooFew  time.Time // since when one has been missing although every head is up
}

func (s *State) noteAbsenceNews() {
	s.absences.news = true
	s.reschedule = true
}

// absenceChanged follows every change of a host.
func (s *State) absenceChanged(old, h *Host) {
	moved := old.Connected != h.Connected || old.Down() != h.Down()
	emptied := len(old.Tenants) > 0 && len(h.Tenants) == 0
	ofPower := old.Power != h.Power || moved && h.Power.State != ""
	ofReboot := old.Reboot != h.Reboot || (moved || emptied) && s.RebootStage(h) != ""
	if ofPower || ofReboot {
		s.absences.switching = s.Power != nil
		s.absences.rebooting = s.absences.rebooting || ofReboot
		s.noteAbsenceNews()
	}
}

// followAbsences comes before a pass, so that a node whose last job has ended gets no other before its reboot.
func (s *State) followAbsences(now sched.Time) {
	a := &s.absences
	if !a.news && a.followed == now {
		return
	}
	a.news = false
	a.followed = now
	if a.switching {
		a.switching = s.followPower()
	}
	if a.rebooting {
		s.stepReboot()
	}
}

// planAbsences comes after the last pass of a batch. It returns when the next look is due.
func (s *State) planAbsences(now sched.Time) sched.Time {
	a := &s.absences
	due := sched.Never
	switch {
	case len(a.switchable) == 0:
	case now < a.rested && now >= a.rested-sched.MaxRest-1: // or else the clock has been set back
		due = a.rested
	default:
		a.rested = now + 1
		due = s.balancePower()
	}
	if a.rebooting || a.switching {
		return now + 1
	}
	return due
}

// silentFor reports whether a host has been without a session for so many times nodeDownAfter.
func (s *State) silentFor(h *Host, times time.Duration) bool {
	return !h.Connected && s.now.Sub(h.absent) >= times*s.Settings.Spec.Server.NodeDownAfter.Std()
}

// RebootStage is empty unless a rolling reboot has yet to finish with the host.
func (v *View) RebootStage(h *Host) api.RebootStage {
	t := &h.Reboot
	if t.Stage.Out() || t.Stage.Ahead() && t.Run == v.Reboot.ID && v.Reboot.State == api.RebootRunning {
		return t.Stage
	}
	return ""
}

// closure is what the scheduler plans around on a node, and whether it may plan on the node at all.
func (v *View) closure(h *Host) (c sched.Closure, up bool) {
	switch {
	case !h.inService():
		return c, false
	case h.Power.State.Saving() && v.Power != nil:
		return h.Power.Closure(v.Power), true
	case h.Reboot.Stage.Out():
		return sched.Closure{Kind: sched.Rebooting, Back: sched.At(h.Reboot.Since) + sched.RebootTime}, true
	case h.Reboot.Stage == api.RebootDraining && h.TakesJobs():
		c.Kind = sched.Draining
	}
	return c, h.TakesJobs()
}

// Usable reports whether the host takes jobs, or would be woken for them.
func (h *Host) Usable() bool { return h.TakesJobs() || h.inService() && h.Power.State.Saving() }

// Absence is what readers are told of the host.
func (v *View) Absence(h *Host) api.Absence {
	a := api.Absence{Away: h.Away(), Power: h.Power.State, Reboot: v.RebootStage(h)}
	if c, _ := v.closure(h); c.Back != 0 {
		a.Back = time.Unix(int64(c.Back), 0)
	}
	return a
}

// namedNodes finds each of the nodes once, in hostlist order.
func (v *View) namedNodes(names []string) (hosts []*Host, err error) {
	for _, name := range slices.Compact(slices.SortedFunc(slices.Values(names), hostlist.Compare)) {
		h := v.Host(name)
		if h == nil || h.Node == nil {
			return nil, refusal.Errorf(refusal.UnknownNode, "%.80q is not a compute node", name)
		}
		hosts = append(hosts, h)
	}
	return hosts, nil
}

func namesOf(hosts []*Host) []string {
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = h.Name
	}
	return names
}
