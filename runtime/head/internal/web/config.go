package web

import (
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	maxRevisions = 50
	maxChanges   = 20 // of a revision
	maxOverrides = 200
)

type configPage struct {
	Revision      int64
	Refused       *api.Refusal
	Overrides     []edit
	MoreOverrides int
	// Revisions is empty for a user who is no manager. Dropped is then the overrides that the one in force has ended.
	Revisions []edit
	Dropped   []string
	// Stranger is shown no setting.
	Stranger bool
}

// edit is a revision or an override, as far as anyone may see it.
type edit struct {
	Number       int64
	Time         time.Time
	Author, Note string
	Changes      []string
	Dropped      []string // overrides
	More         int
}

func (s *Site) config(v visit) (*configPage, error) {
	c := v.view.Config
	page := &configPage{Revision: c.Revision, Refused: c.PublicRefused, MoreOverrides: max(0, len(c.Overrides)-maxOverrides), Stranger: v.viewer.stranger()}
	if v.viewer.TotalsOnly && c.Refused != nil {
		page.Refused = &api.Refusal{Time: c.Refused.Time}
	}
	if page.Stranger {
		return page, nil
	}
	for _, o := range c.Overrides[:len(c.Overrides)-page.MoreOverrides] {
		page.Overrides = append(page.Overrides, v.shown(api.Revision{Time: o.Time, Author: o.By, Changes: []spec.Change{o.Change}}))
	}
	if v.viewer.LoggedIn && !v.viewer.has(access.Manager) {
		page.Dropped = v.shown(api.Revision{Dropped: c.Source.Dropped}).Dropped // as in torsion status
		return page, nil
	}
	history, err := records.History(s.store)
	recompared := map[int64][]spec.Change{}
	for _, r := range slices.Backward(history[max(0, len(history)-maxRevisions):]) {
		if r.More > 0 && len(r.Changes) < maxChanges {
			all := len(r.Changes) + r.More
			r.Changes = s.recompare(r)
			r.More = max(0, all-len(r.Changes))
			recompared[r.Number] = r.Changes
		}
		page.Revisions = append(page.Revisions, v.shown(r))
	}
	s.recompared = recompared
	return page, err
}

// recompare finds the first changes of a revision that had no room for them, as after an edit of a very long list.
func (s *Site) recompare(r api.Revision) []spec.Change {
	if changes, known := s.recompared[r.Number]; known {
		return changes
	}
	from, err := records.Source(s.store, r.Number-1)
	if err != nil {
		return r.Changes // the revision before is no longer kept
	}
	to, err := records.Source(s.store, r.Number)
	if err != nil {
		return r.Changes
	}
	changes := spec.Diff(from.Spec, to.Spec)
	return slices.Clone(changes[:min(len(changes), maxChanges)])
}

func (v visit) shown(r api.Revision) edit {
	e := edit{Number: r.Number, Time: r.Time, More: r.More + max(0, len(r.Changes)-maxChanges)}
	if !v.viewer.TotalsOnly {
		e.Author, e.Note = r.By(), r.Note
	}
	for _, c := range r.Changes[:min(len(r.Changes), maxChanges)] {
		e.Changes = append(e.Changes, v.shownChange(c))
	}
	for _, d := range r.Dropped {
		line := v.shownChange(d.Change)
		if !v.viewer.TotalsOnly && isPublic(d.Path) {
			line += " (" + cut(d.Reason) + ")"
		}
		e.Dropped = append(e.Dropped, line)
	}
	e.Changes = slices.Compact(e.Changes)
	e.Dropped = slices.Compact(e.Dropped)
	return e
}

// isPublic reports whether the commands show every user the block of a setting.
func isPublic(path spec.Path) bool {
	return slices.Contains(strings.Fields("server queues nodes scheduler qos users groups accounts gres reservations"), path[0])
}

func (v visit) shownChange(c spec.Change) string {
	switch {
	case v.viewer.TotalsOnly:
		return "~ " + c.Path[0]
	case isPublic(c.Path):
		return describeChange(c.Public())
	}
	return "~ " + c.Path.String()
}
