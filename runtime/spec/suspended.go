package spec

import (
	"bytes"
	"slices"
	"time"
)

// ShortAbsence is how long the marks of a removed node, and the overrides that went with a removal,
// are kept for its return. A file that is being saved can be valid and lack its end.
const ShortAbsence = time.Hour

// suspendedNote ends the reason for dropping an override that may come back.
const suspendedNote = "; it returns if that is undone within an hour"

// Suspended is an override that is not in force because the files have lost something that it needs.
type Suspended struct {
	Override
	// Revision is the last under which it was in force, and Since is when that ended.
	Revision int64     `json:"revision"`
	Since    time.Time `json:"since"`
}

// Version is the files of a revision, and what they compile to.
type Version struct {
	Revision int64
	Files    Files
	Spec     *Spec
}

// Rebased is what becomes of the overrides under new files.
type Rebased struct {
	InForce *Spec
	Kept    []Override
	// Dropped were in force and no longer are. Those that may come back are among the Suspended too.
	Dropped   []Dropped
	Suspended []Suspended
}

// Rebasing is the overrides of a revision, on their way to the next.
type Rebasing struct {
	From      Version
	Overrides []Override
	Suspended []Suspended
	// Earlier has the revisions that the suspended overrides name. One that is missing ends them.
	Earlier map[int64]Version
}

// Onto is Rebase for files that may be half saved. An override that falls to a removal is
// suspended, and comes back once its setting is again as in the last revision that had it.
func (r Rebasing) Onto(to Version, now time.Time, compile Compiler) Rebased {
	var result Rebased
	result.InForce, result.Kept, result.Dropped = Rebase(r.Overrides, r.From.Spec, to.Spec, compile)
	if !to.Spec.Server.QmgrEdits {
		return result
	}
	if len(result.Dropped) > 0 {
		step := compare(r.From, to)
		for i, d := range result.Dropped {
			if step.suspends(d.Override) {
				result.Dropped[i].Reason = step.cause(d) + suspendedNote
				result.Suspended = append(result.Suspended, Suspended{d.Override, r.From.Revision, now})
			}
		}
	}
	r.resume(&result, to, now, compile)
	return result
}

func (r Rebasing) resume(result *Rebased, to Version, now time.Time, compile Compiler) {
	steps := map[int64]*step{}
	waiting := map[string]Suspended{}
	var due []Override
	for _, s := range r.Suspended {
		from, known := r.Earlier[s.Revision]
		if !known || now.Sub(s.Since) > ShortAbsence {
			continue
		}
		if steps[s.Revision] == nil {
			steps[s.Revision] = compare(from, to)
		}
		if step := steps[s.Revision]; step.conflict(s.Override) == nil {
			due = append(due, s.Override)
			waiting[s.Path.String()] = s
		} else if step.suspends(s.Override) {
			result.Suspended = append(result.Suspended, s)
		}
	}
	inForce, resumed, invalid := applyValid(result.InForce, due, compile)
	result.InForce = inForce
	result.Kept = append(result.Kept, resumed...)
	for _, d := range invalid {
		if s := waiting[d.Path.String()]; steps[s.Revision].suspends(s.Override) {
			result.Suspended = append(result.Suspended, s)
		}
	}
}

// step is the difference between two versions.
type step struct {
	changes []Change
	// cutShort is files that have only lost their ends, and removes a node or queue that is gone.
	cutShort, removes bool
}

func compare(from, to Version) *step {
	changes := diffEach(from.Spec, to.Spec)
	return &step{changes, to.Files.BeginningOf(from.Files), slices.ContainsFunc(changes, Change.removesEntry)}
}

func (c Change) removesEntry() bool {
	return c.New == nil && len(c.Path) == 2 && (c.Path[0] == "nodes" || c.Path[0] == "queues")
}

// conflict is a change of the override's own setting, or nil.
func (s *step) conflict(o Override) *Change {
	i := slices.IndexFunc(s.changes, func(c Change) bool { return c.Path.Within(o.Path) || o.Path.Within(c.Path) })
	if i < 0 {
		return nil
	}
	return &s.changes[i]
}

// suspends reports whether an override that cannot stay in force may be the victim of a slow save.
func (s *step) suspends(o Override) bool {
	if s.cutShort {
		return true
	}
	if c := s.conflict(o); c != nil {
		// An override that deleted the node or queue has merely been put in the files.
		return c.removesEntry() && !o.removesEntry()
	}
	return s.removes
}

func (s *step) cause(d Dropped) string {
	c := s.conflict(d.Override)
	if c != nil && c.removesEntry() {
		return "the files no longer have " + c.Path.String()
	}
	return d.Reason
}

// BeginningOf reports whether each file is the beginning of its namesake in whole, as while those are being written.
func (f Files) BeginningOf(whole Files) bool {
	for name, content := range f {
		if !bytes.HasPrefix(whole[name], content) {
			return false
		}
	}
	return !f.Equal(whole)
}

// Unaffected is the suspended overrides that no edit replaces.
func Unaffected(suspended []Suspended, edits []Edit) []Suspended {
	edited, around := map[string]bool{}, map[string]bool{}
	for _, e := range edits {
		edited[e.Path.String()] = true
		for n := range e.Path {
			around[e.Path[:n+1].String()] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(suspended), func(s Suspended) bool {
		for n := range s.Path {
			if edited[s.Path[:n+1].String()] {
				return true
			}
		}
		return around[s.Path.String()]
	})
}
