package web

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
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
	Revisions     []edit
}

// edit is a revision or an override, as far as anyone may see it.
type edit struct {
	Number       int64
	Time         time.Time
	Author, Note string
	Changes      []string
	More         int
}

func (s *Site) config(v visit) (*configPage, error) {
	c := v.view.Config
	page := &configPage{Revision: c.Revision, Refused: c.PublicRefused, MoreOverrides: max(0, len(c.Overrides)-maxOverrides)}
	if v.private && c.Refused != nil {
		page.Refused = &api.Refusal{Time: c.Refused.Time}
	}
	for _, o := range c.Overrides[:len(c.Overrides)-page.MoreOverrides] {
		page.Overrides = append(page.Overrides, v.shown(api.Revision{Time: o.Time, Author: o.By, Changes: []spec.Change{o.Change}}))
	}
	history, err := records.History(s.store)
	for _, r := range slices.Backward(history[max(0, len(history)-maxRevisions):]) {
		page.Revisions = append(page.Revisions, v.shown(r))
	}
	return page, err
}

func (v visit) shown(r api.Revision) edit {
	e := edit{Number: r.Number, Time: r.Time, More: r.More + max(0, len(r.Changes)-maxChanges)}
	if !v.private {
		e.Author, e.Note = r.Author, r.Note
	}
	for _, c := range r.Changes[:min(len(r.Changes), maxChanges)] {
		e.Changes = append(e.Changes, v.shownChange(c))
	}
	e.Changes = slices.Compact(e.Changes)
	return e
}

// shownChange gives values only for the settings that the commands show every user.
func (v visit) shownChange(c spec.Change) string {
	switch block := c.Path[0]; {
	case v.private:
		return "~ " + block
	case slices.Contains(strings.Fields("server queues nodes scheduler qos users groups accounts gres reservations"), block):
		return fmt.Sprintf("%.400s", c.Public())
	}
	return "~ " + c.Path.String()
}
