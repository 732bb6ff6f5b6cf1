package state

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/audit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Host is a machine that runs a mom. Like a job, it is replaced rather than changed.
type Host struct {
	Name    string
	Node    *spec.Node // nil unless it is a compute node
	Submits bool
	records.Marks
	api.Mom
	// Unhealthy is why a health check fails.
	Unhealthy string
	// Tenants are the jobs with an unfinished attempt here. Each start and end copies the list, so it holds pointers. A Tenant never changes.
	Tenants []*Tenant

	spool    string
	gpus     []api.GPU // as its mom found them
	ready    bool      // has sent a beat since it connected
	absent   time.Time // since when it has had no session
	failures failedStarts
	stranded link.Stranded
	// idleSince is zero unless it takes jobs and has none.
	idleSince time.Time
}

// Tenant is a job's presence on a host.
type Tenant struct {
	ID    job.ID
	Owner string
	job.Share
	Suspended bool // it has given up its slots, but not its memory or named resources
	Exited    bool // it holds nothing, and only its output is left
}

// NP is the node's number of slots, or 0 while that is not known.
func (h *Host) NP() int { return cmp.Or(int(h.Node.NP), h.CPUs) }

// Mem is the bytes that jobs on the node may ask for, or 0 while that is not known.
func (h *Host) Mem() int64 { return cmp.Or(h.Node.Mem.Bytes(), h.Memory) }

// Down reports whether the host's mom is away or unwell.
func (h *Host) Down() bool { return !h.ready || h.Unhealthy != "" }

// Trouble is why a health check or the server has taken the node out, if one has.
func (h *Host) Trouble() string { return cmp.Or(h.Unhealthy, h.Fault, h.Power.Fault) }

// TakesJobs reports whether a job may start on the host now.
func (h *Host) TakesJobs() bool {
	return h.inService() && !h.Down() && h.Power.State == "" && !h.Reboot.Stage.Out()
}

// outdatedMom reports whether the mom that was last heard is of an earlier release.
func (h *Host) outdatedMom() bool { return h.Facts.Version != "" && h.Facts.Level < job.MomLevel }

// inService reports whether the host is meant to take jobs, whenever it is up.
func (h *Host) inService() bool {
	return h.Node != nil && !h.Node.Timeshared && !h.Offline && h.Draining == nil && h.Away() == ""
}

// Free is what no job holds.
func (h *Host) Free() (slots, gpus idset.Set, mem int64) {
	gpus = idset.Range(0, h.GPUCount()-1)
	mem = h.Mem()
	taken := make([]idset.Set, 0, len(h.Tenants))
	for _, t := range h.Tenants {
		if t.Exited {
			continue
		}
		gpus, mem = gpus.Minus(t.GPUs), mem-t.Mem
		if !t.Suspended {
			taken = append(taken, t.Slots)
		}
	}
	return idset.Range(0, h.NP()-1).Minus(idset.Union(taken...)), gpus, max(0, mem)
}

// InUse is the slots and GPUs that jobs hold. Those that the node no longer has are left out.
func (h *Host) InUse() (slots, gpus int) {
	np, gpuCount := h.NP(), h.GPUCount()
	for _, t := range h.Tenants {
		if t.Exited {
			continue
		}
		gpus += t.GPUs.CountBelow(gpuCount)
		if !t.Suspended {
			slots += t.Slots.CountBelow(np)
		}
	}
	return slots, gpus
}

// Held is what jobs hold of the node's named resources, GPUs among them.
func (h *Host) Held() resource.Amounts {
	var held resource.Amounts
	for _, t := range h.Tenants {
		if !t.Exited {
			held = held.Plus(t.Amounts())
		}
	}
	return held
}

// changeHost publishes a changed copy of the host, and stores its marks if they differ.
func (s *State) changeHost(name string, change func(*Host)) *Host {
	old := s.Host(name)
	if old == nil {
		old = &Host{Name: name, absent: s.now}
	}
	h := *old
	change(&h)
	if len(h.Tenants) > 0 || !h.TakesJobs() {
		h.idleSince = time.Time{}
	} else if h.idleSince.IsZero() {
		h.idleSince = s.now
	}
	s.putHost(&h)
	if h.Marks != old.Marks {
		s.write(store.Put(records.HostPrefix+name, h.Marks))
	}
	if !h.Connected && (len(h.Tenants) > 0 || h.awaitedBriefly()) {
		s.away[name] = h.absent
	} else {
		delete(s.away, name)
	}
	if h.TakesJobs() != old.TakesJobs() || h.Marks != old.Marks {
		s.reschedule = true
	}
	if old.Connected && (h.Offline != old.Offline || h.Note != old.Note) && h.Node != nil {
		s.updateMemos(name)
	}
	s.indexAwaited(&h)
	s.absenceChanged(old, &h)
	s.policyHostChanged(old, &h)
	return &h
}

func (s *State) adoptHosts(config *spec.Spec) {
	type declaration struct {
		node    *spec.Node
		submits bool
	}
	declared := make(map[string]declaration, s.hosts.Len())
	for h := range s.Hosts() {
		declared[h.Name] = declaration{}
	}
	if !s.Site.OneMachine {
		for _, name := range slices.Concat(config.Server.Hosts, spec.ExpandHosts(config.Server.SubmitHosts...)) {
			declared[name] = declaration{submits: true}
		}
	}
	for _, n := range config.ExpandNodes() {
		declared[n.Name] = declaration{&n.Node, declared[n.Name].submits}
	}
	s.forgetOldDepartures()
	// Most stay as they are, and a reload must not take long over them.
	for h := range s.Hosts() {
		if d := declared[h.Name]; d.submits == h.Submits && h.staysAs(d.node) {
			delete(declared, h.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		d, wasKnown := declared[name], s.Host(name) != nil
		s.changeHost(name, func(h *Host) {
			h.Submits = d.submits
			switch {
			case d.node == nil && h.Draining == nil && len(h.Tenants) == 0: // it goes at once, so its hooks need not be stored
				h.Draining = withoutMom(h.Node)
			case d.node == nil:
				h.Draining = h.Node
			default:
				h.Node, h.Draining = d.node, nil
				h.leaveAlone()
			}
		})
		if d.node != nil || d.submits {
			s.returnMarks(name, wasKnown)
		}
	}
}

// staysAs reports whether a declaration, which may be nil, changes nothing. A node's own mom settings are found by their address.
func (h *Host) staysAs(node *spec.Node) bool {
	return node != nil && node.Mom == nil && h.Draining == nil && reflect.DeepEqual(h.Node, node)
}

// retireHost ends the draining of a node that has no jobs left, and forgets a
// host that has no role, so that its certificate is refused. Its marks and key are kept aside for a while.
func (s *State) retireHost(h *Host) {
	if len(h.Tenants) > 0 || h.Draining == nil && (h.Node != nil || h.Submits) {
		return
	}
	s.rememberMarks(h)
	s.changeHost(h.Name, func(h *Host) { h.Node, h.Marks = nil, records.Marks{Key: h.Key, Recalled: h.Recalled} })
	if !h.Submits {
		s.hosts.Delete(namedHost{name: h.Name})
		s.write(store.Delete(records.HostPrefix + h.Name))
		s.out.Dismissed = append(s.out.Dismissed, h.Name)
	}
}

// Enrol makes key the only one that the host may connect with.
func (s *State) Enrol(name, key string) error {
	h := s.Host(name)
	if h == nil {
		return refusal.Errorf(refusal.UnknownNode, "%.80q is not a host of this cluster", name)
	}
	if h.Key != key {
		s.changeHost(name, func(h *Host) { h.Key = key })
		if h.Connected {
			s.out.Dismissed = append(s.out.Dismissed, name)
			s.Disconnect(name)
		}
	}
	return nil
}

const maxNote = 4096

// MarkNode sets a node offline or online, or changes its note.
func (s *State) MarkNode(c access.Caller, name string, m api.NodeMarks) error {
	defer s.audited(c, api.AuditEntry{Action: api.AuditMark, Targets: []string{name}, Detail: audit.OfMarks(m)})()
	if err := c.Require(access.Operator, "mark a node"); err != nil {
		return err
	}
	if h := s.Host(name); h == nil || h.Node == nil {
		return refusal.Errorf(refusal.UnknownNode, "cannot locate specified node %.80s", name)
	}
	if m.Note != nil && (len(*m.Note) > maxNote || oneLine(*m.Note) != *m.Note) {
		return refusal.Errorf(refusal.BadValue, "a note is one line of at most %d bytes", maxNote)
	}
	if m.Offline != nil && !*m.Offline {
		if h := s.Host(name); h.Away() != "" && !h.Offline {
			return refuseAway(h)
		}
		s.clearSuspicions(s.Host(name))
	}
	s.changeHost(name, func(h *Host) {
		if m.Offline != nil {
			h.Offline = *m.Offline
			h.Fault = ""
			h.Power.Fault = ""
			h.failures = failedStarts{}
			h.Carried = false
		}
		if m.Note != nil {
			h.Note = *m.Note
		}
	})
	return nil
}
