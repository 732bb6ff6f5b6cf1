package audit

import (
	"fmt"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// This file words the details of entries. Nothing is decided by them.

// phrases are the parts of a detail.
type phrases []string

func (p *phrases) addIf(given bool, format string, args ...any) {
	if given {
		*p = append(*p, fmt.Sprintf(format, args...))
	}
}

func (p *phrases) addElements(indices idset.Set) {
	p.addIf(!indices.IsZero(), "elements %.200s", indices)
}

func (p phrases) String() string { return strings.Join(p, ", ") }

// OfMarks describes a change of a node's marks.
func OfMarks(m api.NodeMarks) string {
	var p phrases
	if m.Offline != nil {
		p.addIf(*m.Offline, "offline")
		p.addIf(!*m.Offline, "online")
	}
	if m.Note != nil {
		p.addIf(*m.Note == "", "no note")
		p.addIf(*m.Note != "", "note: %s", *m.Note)
	}
	return p.String()
}

// OfHolds describes a hold or a release.
func OfHolds(h api.HoldChange) string {
	p := phrases{strings.Join(h.Holds.Names(), " and ") + " hold"}
	p.addElements(h.Indices)
	return p.String()
}

// OfDeletion describes one.
func OfDeletion(d api.Deletion) string {
	var p phrases
	p.addElements(d.Indices)
	p.addIf(d.Purge, "purged")
	p.addIf(d.Message != "", "message: %.200s", d.Message)
	return p.String()
}

// OfAlteration describes a change of a job that is still as it was. Paths and addresses are the owner's, so they are only named.
func OfAlteration(j *job.Job, a *api.Alteration) string {
	var p phrases
	p.addIf(a.Queue != "", "from queue %s to %s", j.Queue, a.Queue)
	for name, text := range a.Resources.All() {
		p.addIf(true, "%s=%.100s", name, text)
	}
	p.addIf(a.Account != "", "account=%s", a.Account)
	p.addIf(a.Group != "", "group=%s", a.Group)
	p.addIf(a.Name != "", "name=%.100s", a.Name)
	p.addIf(a.Extension != "", "x=%.100s", a.Extension)
	p.addIf(!a.After.IsZero(), "start after %s", a.After.Format(time.RFC3339))
	p.addIf(a.NoRerun != nil, "rerunnable=%t", a.Rerunnable())
	p.addIf(a.ReplaceDepends, "former dependencies dropped")
	if a.Holds != nil {
		p.addIf(true, "holds=%s", *a.Holds)
	}
	if a.Priority != nil {
		p.addIf(true, "priority=%d", *a.Priority)
	}
	if a.SlotLimit != nil {
		p.addIf(true, "slot limit=%d", *a.SlotLimit)
	}
	p.addIf(a.Exclusive, "exclusive")
	p.addIf(a.FaultTolerant, "fault tolerance")
	p.addIf(a.KillDelay != nil, "kill delay")
	p.addIf(a.Depends != nil, "dependencies")
	p.addIf(a.Stdout != job.Path{} || a.Stderr != job.Path{} || a.Join != "" || a.Keep != "" || a.Umask != nil, "output")
	p.addIf(a.StageIn != nil || a.StageOut != nil, "staging")
	p.addIf(a.Shell != "", "shell")
	p.addIf(a.InitDir != "", "directory")
	p.addIf(a.MailPoints != "" || a.MailUsers != nil, "mail")
	p.addElements(a.Indices)
	return p.String()
}

// OfStart describes a start by an operator.
func OfStart(o api.Override) string {
	var p phrases
	p.addIf(len(o.Hosts) > 0, "on %.500s", strings.Join(o.Hosts, ","))
	p.addIf(o.Policies, "in spite of policy")
	p.addIf(o.Reservations, "in spite of reservations")
	return p.String()
}

// OfPriority describes a change of one.
func OfPriority(c api.PriorityChange) string {
	switch {
	case c.Priority == 0:
		return "cleared"
	case c.Relative:
		return fmt.Sprintf("offset %+d", c.Priority)
	}
	return fmt.Sprintf("system priority %d", c.Priority)
}

// OfScheduling describes a stop of the scheduler, or its end.
func OfScheduling(paused bool) string {
	if paused {
		return "stopped"
	}
	return "resumed"
}

// OfBooking is the entry for making or releasing a reservation.
func OfBooking(action api.AuditAction, b *records.Booking) api.AuditEntry {
	var p phrases
	p.addIf(true, "%.500s", strings.Join(hostlist.Fold(b.Hosts), ","))
	p.addIf(b.Procs > 0, "%d processors on each", b.Procs)
	p.addIf(true, "from %s", b.Start.Format(time.RFC3339))
	p.addIf(!b.End.IsZero(), "until %s", b.End.Format(time.RFC3339))
	p.addIf(len(b.Users) > 0, "for users %s", strings.Join(b.Users, ","))
	p.addIf(len(b.Groups) > 0, "for groups %s", strings.Join(b.Groups, ","))
	p.addIf(len(b.Accounts) > 0, "for accounts %s", strings.Join(b.Accounts, ","))
	p.addIf(len(b.Queues) > 0, "for queues %s", strings.Join(b.Queues, ","))
	p.addIf(len(b.QOS) > 0, "for QOS %s", strings.Join(b.QOS, ","))
	return api.AuditEntry{Action: action, Targets: []string{b.ID}, Detail: p.String()}
}

// OfOverride is the entry for an edit with qmgr.
func OfOverride(changes []spec.Change) api.AuditEntry {
	var lines []string
	for _, c := range changes[:min(len(changes), maxTargets)] {
		lines = append(lines, fmt.Sprintf("%.300s", c.Public()))
	}
	return api.AuditEntry{Action: api.AuditOverride, Targets: settings(changes), Detail: strings.Join(lines, "; ")}
}

// OfRevision is the entry for files that come into force. Their values may be secret, so they are left to torsion history.
func OfRevision(number int64, r api.Revision) api.AuditEntry {
	p := phrases{fmt.Sprintf("revision %d", number)}
	p.addIf(r.Note != "", "%s", r.Note)
	p.addIf(len(r.Dropped) > 0, "overrides dropped: %d", len(r.Dropped))
	return api.AuditEntry{Action: api.AuditApply, Targets: settings(r.Changes), Detail: p.String()}
}

func settings(changes []spec.Change) (paths []string) {
	for _, c := range changes {
		paths = append(paths, c.Path.String())
	}
	return paths
}
