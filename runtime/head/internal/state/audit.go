package state

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/audit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// A change is entered in the audit trail by deferring the result of one of the audited methods before it begins.
// A change that is refused, or finds nothing to do, writes nothing and so gets no entry.

func (s *State) loadAudit(r store.Reader) (err error) {
	s.trail, err = audit.Load(r)
	if err != nil {
		return err
	}
	s.lastVersion, err = store.Get[string](r, records.VersionKey)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// Audit enters something that changes no record.
func (s *State) Audit(c access.Caller, e api.AuditEntry) {
	s.out.Groups = append(s.out.Groups, s.entryGroups(c, e, false)...)
}

// Audited makes a change, and enters it.
func (s *State) Audited(c access.Caller, e api.AuditEntry, change func()) {
	defer s.audited(c, e)()
	change()
}

func (s *State) entryGroups(c access.Caller, e api.AuditEntry, ownJobs bool) []store.Group {
	e.Time, e.User, e.Host = s.now, c.Name, c.Host
	e.Via = c.Via()
	return s.trail.Add(e, ownJobs)
}

func (s *State) audited(c access.Caller, e api.AuditEntry) (done func()) {
	return s.enterOnChange(func() []store.Group { return s.entryGroups(c, e, false) })
}

// auditedJob is for what only privilege allows.
func (s *State) auditedJob(c access.Caller, id job.ID, action api.AuditAction, detail string) (done func()) {
	return s.auditedJobIf(true, c, id, action, detail)
}

// auditedJobIf is for what owners may do too, unless it is privileged. Of their changes only holds
// are entered, and what comes by a token or session.
func (s *State) auditedJobIf(privileged bool, c access.Caller, id job.ID, action api.AuditAction, detail string) (done func()) {
	j := s.Job(id)
	if j == nil {
		return func() {}
	}
	own := !privileged && j.Owner == c.Name
	if own && !c.Remote() && action != api.AuditHold && action != api.AuditRelease {
		return func() {}
	}
	e := api.AuditEntry{Action: action, Targets: []string{id.String()}, Owner: j.Owner, Detail: detail}
	return s.enterOnChange(func() []store.Group { return s.entryGroups(c, e, own) })
}

func (s *State) auditedHolds(c access.Caller, id job.ID, action api.AuditAction, h api.HoldChange) (done func()) {
	return s.auditedJobIf(h.Holds&^job.UserHold != 0, c, id, action, audit.OfHolds(h))
}

func (s *State) auditedAlteration(c access.Caller, id job.ID, change *api.Alteration) (done func()) {
	j := s.Job(id)
	if j == nil {
		return func() {}
	}
	var held job.Holds
	if change.Holds != nil {
		held = *change.Holds ^ j.Holds
	}
	extended := j.Phase == job.Active && j.Resources.Walltime > 0 && change.Resources.Walltime > j.Resources.Walltime
	// Any of an array's elements may be running.
	extended = extended || j.Array != nil && !change.Indices.IsZero() && change.Resources.Walltime > 0 && c.Role >= access.Operator
	action := api.AuditAlter
	switch {
	case held&^j.Holds != 0:
		action = api.AuditHold
	case held != 0:
		action = api.AuditRelease
	case change.Queue != "":
		action = api.AuditMove
	}
	return s.auditedJobIf(extended || held&^job.UserHold != 0, c, id, action, audit.OfAlteration(j, change))
}

// auditedJobs has an entry for each owner among the jobs. With onlyOthers the caller's own are left out,
// unless the call came by a token or session.
func (s *State) auditedJobs(c access.Caller, ids []job.ID, onlyOthers bool, action api.AuditAction, detail string) (done func()) {
	byOwner := map[string][]string{}
	for _, id := range ids {
		if owner := s.ownerOf(id); !onlyOthers || owner != c.Name || c.Remote() {
			byOwner[owner] = append(byOwner[owner], id.String())
		}
	}
	return s.enterOnChange(func() (groups []store.Group) {
		for _, owner := range slices.Sorted(maps.Keys(byOwner)) {
			e := api.AuditEntry{Action: action, Targets: byOwner[owner], Owner: owner, Detail: detail}
			groups = append(groups, s.entryGroups(c, e, onlyOthers && owner == c.Name)...)
		}
		return groups
	})
}

// ownerOf unpacks no record, since it may be asked of every job. It is "" for an unknown one.
func (s *State) ownerOf(id job.ID) string {
	for _, id := range []job.ID{id, id.Array()} {
		if p, known := s.jobs.Get(&packed.Job{ID: id}); known {
			return p.Kind().Owner
		}
	}
	return ""
}

func (s *State) auditedSwap(c access.Caller, ids [2]job.ID) (done func()) {
	return s.auditedJobs(c, ids[:], true, api.AuditOrder, fmt.Sprintf("%s and %s change places", ids[0], ids[1]))
}

// enterOnChange stores entries with whatever is written until done is called. A sweep that has
// yet to write anything, and may still be cancelled, stores them with its first change.
func (s *State) enterOnChange(entries func() []store.Group) (done func()) {
	start, sweeps := len(s.out.Groups), len(s.sweeps.active)
	return func() {
		if s.attach(start, entries) || len(s.sweeps.active) == sweeps {
			return
		}
		w := s.sweeps.active[sweeps]
		change := w.change
		w.change = func(id job.ID) error {
			start := len(s.out.Groups)
			err := change(id)
			if s.attach(start, entries) {
				w.change = change
			}
			return err
		}
	}
}

// attach puts entries into the group that brings a change into force, if the change has written any since start.
// Those that do not fit go just before it: a crash may then leave an entry without its change, but never the reverse.
func (s *State) attach(start int, entries func() []store.Group) (changed bool) {
	written := s.out.Groups[start:]
	if len(written) == 0 {
		return false
	}
	groups := entries()
	if len(groups) == 0 {
		return true
	}
	at := start + max(0, slices.IndexFunc(written, commitsConfiguration))
	last := len(groups) - 1
	if both := slices.Concat(s.out.Groups[at], groups[last]); both.Fits() {
		s.out.Groups[at] = both
		groups = groups[:last]
	}
	s.out.Groups = slices.Insert(s.out.Groups, at, groups...)
	return true
}

// commitsConfiguration reports whether the group is the one for which those before it only prepare.
func commitsConfiguration(g store.Group) bool {
	return slices.ContainsFunc(g, func(op store.Op) bool { return op.Key == records.ConfigKey })
}

// RunsVersion notes the server's release, and enters a change of it. It comes before the first revision.
func (s *State) RunsVersion(version string) {
	if version == s.lastVersion {
		return
	}
	if s.Config.Revision > 0 {
		detail := "the server now runs " + version
		if s.lastVersion != "" {
			detail += ", after " + s.lastVersion
		}
		host := s.Site.Host
		defer s.audited(access.Caller{Host: host}, api.AuditEntry{Action: api.AuditUpgrade, Targets: []string{host}, Detail: detail})()
	}
	s.lastVersion = version
	s.write(store.Put(records.VersionKey, version))
}
