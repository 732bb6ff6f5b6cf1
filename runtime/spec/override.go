package spec

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Compiler checks files and fills in the defaults. The spec is nil if any finding is an error.
type Compiler func(Files) (*Spec, []Finding)

// Override is a difference between the files (Old) and what is in force (New), made with qmgr.
type Override struct {
	Change
	By   string    `json:"by"`
	Time time.Time `json:"time"`
}

// Dropped is an override that a change of the files has ended.
type Dropped struct {
	Override
	Reason string `json:"reason"`
}

func (d Dropped) String() string { return fmt.Sprintf("%s (%s)", d.Change, d.Reason) }

// Apply is s after the edits, which have passed every check.
func (s *Spec) Apply(edits []Edit, compile Compiler) (*Spec, error) {
	files, err := s.edited(edits)
	if err != nil {
		return nil, err
	}
	edited, findings := compile(files)
	if edited != nil {
		return edited, nil
	}
	var causes []string
	for _, f := range findings {
		if f.Severity == Error {
			causes = append(causes, f.Message)
		}
	}
	return nil, errors.New(strings.Join(causes, "; "))
}

// Overrides lists how inForce differs from the files. What is not among the earlier ones is new, and by that author.
func Overrides(files, inForce *Spec, earlier []Override, by string, now time.Time) []Override {
	known := map[string]Override{}
	for _, o := range earlier {
		known[o.Path.String()] = o
	}
	var overrides []Override
	for _, c := range diffEach(files, inForce) {
		o := Override{c, by, now}
		if old, ok := known[c.Path.String()]; ok && bytes.Equal(old.New, c.New) {
			o.By, o.Time = old.By, old.Time
		}
		overrides = append(overrides, o)
	}
	return overrides
}

// Rebase carries overrides from the old files to the new, and returns what is then in force.
// It drops those whose setting the files change, and those that are no longer valid.
func Rebase(overrides []Override, from, to *Spec, compile Compiler) (inForce *Spec, kept []Override, dropped []Dropped) {
	if len(overrides) == 0 {
		return to, nil, nil
	}
	changes := diffEach(from, to)
	for _, o := range overrides {
		switch {
		case !to.Server.QmgrEdits:
			dropped = append(dropped, Dropped{o, "server.qmgrEdits is false"})
		case slices.ContainsFunc(changes, func(c Change) bool { return c.Path.Within(o.Path) || o.Path.Within(c.Path) }):
			dropped = append(dropped, Dropped{o, "the files now set this"})
		default:
			kept = append(kept, o)
		}
	}
	inForce, kept, invalid := applyValid(to, kept, compile)
	return inForce, kept, append(dropped, invalid...)
}

// applyValid applies as many overrides as are valid together. One may need another, as a
// default queue needs the queue, so those refused are tried again while any is accepted.
func applyValid(s *Spec, overrides []Override, compile Compiler) (*Spec, []Override, []Dropped) {
	var kept []Override
	var dropped []Dropped
	var try func([]Override)
	try = func(group []Override) {
		switch edited, err := s.Apply(asEdits(group), compile); {
		case err == nil:
			s, kept = edited, append(kept, group...)
		case len(group) == 1:
			dropped = append(dropped, Dropped{group[0], err.Error()})
		default:
			try(group[:len(group)/2])
			try(group[len(group)/2:])
		}
	}
	for pending := overrides; len(pending) > 0; {
		before := len(kept)
		dropped = nil
		if try(pending); len(kept) == before {
			break
		}
		pending = nil
		for _, d := range dropped {
			pending = append(pending, d.Override)
		}
	}
	return s, kept, dropped
}

func asEdits(overrides []Override) []Edit {
	edits := make([]Edit, len(overrides))
	for i, o := range overrides {
		edits[i] = Edit{Set, o.Path, o.New}
		if o.New == nil {
			edits[i].Op = Unset
		} else if o.Old == nil && len(o.Path) == 2 && o.Path[0] != "server" {
			edits[i].Op = Create
		}
	}
	return edits
}

// Removal says what a change takes away that a half-saved file could: most nodes or all queues. It is "" for neither.
func Removal(from, to *Spec) string {
	var losses []string
	lost, kept := nodesOutside(from, to), nodesOutside(to, from)
	for name := range kept {
		delete(lost, name)
	}
	if total := len(ExpandHosts(names(from.Nodes)...)); 2*len(lost) > total {
		losses = append(losses, fmt.Sprintf("%d of %d nodes", len(lost), total))
	}
	if len(from.Queues) > 0 && len(to.Queues) == 0 {
		losses = append(losses, "every queue")
	}
	return strings.Join(losses, " and ")
}
