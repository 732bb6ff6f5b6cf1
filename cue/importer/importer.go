// Package importer turns the files of a TORQUE and Maui site, or the dump of a PBS Pro site, into CUE, and accounts for every line.
//
// Each line becomes edits of a spec, which pass the checks of torsion lint. A line whose edits
// do not is left out and reported, so the result always compiles.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/cue/internal/plain"
	"github.com/torsion-hpc/torsion/cue/loader"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/attribute"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	// MaxInput is the size of each file.
	MaxInput = 8 << 20
	// maxRefusals ends the import of files that are mostly wrong, each line of which costs several compilations.
	maxRefusals = 100
)

// File is one input. The zero value is one that the site does not give.
type File struct {
	Name string
	Data []byte
}

// Site is what there is to import.
type Site struct{ Qmgr, Nodes, MomConfig, Maui File }

// Result is a configuration and how it came about.
type Result struct {
	CUE     []byte   `json:"-"` // nil if any line is unreadable
	Entries []*Entry `json:"entries"`
	// Notes are differences that belong to no one line.
	Notes []string `json:"notes"`
}

// Import reads a site. It contacts no host and opens no file.
func Import(site Site) (*Result, error) {
	blank, findings := compile(spec.Files{"blank.cue": []byte("package cluster")})
	if blank == nil {
		return nil, loader.Findings(findings)
	}
	im := &importer{Site: site, spec: blank, Result: Result{Entries: []*Entry{}, Notes: []string{}}}
	for _, f := range im.files() {
		if len(f.Data) > MaxInput {
			return nil, fmt.Errorf("%s is larger than %d MiB", f.Name, MaxInput>>20)
		}
	}
	// Each stage needs what those before it have settled: the nodes, the server's host, the queues.
	im.readNodes()
	im.readMomConfig()
	im.readMaui()
	im.readQmgr()
	for _, f := range im.files() {
		if f.Name != "" && !slices.ContainsFunc(im.Entries, func(e *Entry) bool { return e.File == f.Name }) {
			im.note("%s has no settings: check that it is the right file, and whole.", f.Name)
		}
	}
	for _, stage := range []func(){
		im.nameServer, im.importQmgr, im.finishQmgr, im.dedicateNodes,
		im.importRights, im.importMaui, im.importLimits, im.importNodeSets, im.keepOneGroup,
	} {
		stage()
		if err := im.settle(); err != nil {
			return nil, err
		}
	}
	order := func(e *Entry) int { return slices.IndexFunc(im.files(), func(f File) bool { return f.Name == e.File }) }
	slices.SortStableFunc(im.Entries, func(a, b *Entry) int { return cmp.Or(order(a)-order(b), a.Line-b.Line) })
	if slices.ContainsFunc(im.Entries, func(e *Entry) bool { return e.Outcome == Unreadable }) {
		return &im.Result, nil
	}
	return &im.Result, im.write()
}

type importer struct {
	Site
	Result
	spec     *spec.Spec // with every step that has been settled
	steps    []step
	refusals int

	claims []claim // to be the server's host
	usecp  []spec.Usecp
	qmgr   qmgrState
	maui   mauiState
}

// step is the edits of one entry, or without one of a default that differs from ours.
type step struct {
	entry *Entry
	edits []spec.Edit
}

func (im *importer) files() []File { return []File{im.Qmgr, im.Nodes, im.MomConfig, im.Maui} }

func compile(files spec.Files) (*spec.Spec, []spec.Finding) { return loader.Compile(files) }

// lines yields those that are not empty.
func (im *importer) lines(f File) iter.Seq[attribute.Line] {
	return func(yield func(attribute.Line) bool) {
		for line, err := range attribute.Lines(strings.NewReader(plain.Text(f.Data))) {
			if err != nil {
				im.entry(f, line.Number, line.Text).is(Unreadable, "%v", err)
			} else if line.Text != "" && !yield(line) {
				return
			}
		}
	}
}

func words(line attribute.Line) []string {
	text, _, _ := strings.Cut(line.Text, "#")
	return strings.Fields(text)
}

func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

func (im *importer) entry(f File, line int, text string) *Entry {
	e := &Entry{File: f.Name, Line: line, Text: printable(text), Outcome: Carried}
	im.Entries = append(im.Entries, e)
	return e
}

func (im *importer) note(format string, args ...any) {
	im.Notes = append(im.Notes, printable(fmt.Sprintf(format, args...)))
}

func (im *importer) carry(e *Entry, edits ...spec.Edit) { im.steps = append(im.steps, step{e, edits}) }

func set[T any](value T, path ...string) spec.Edit { return spec.NewEdit(spec.Set, path, value) }

// suggest records the edit that a line probably meant, for the administrator to decide on.
func (e *Entry) suggest(edit spec.Edit) {
	e.Suggestion = printable(fmt.Sprintf("%s: %s", strings.Join(labels(edit.Path), ": "), edit.Value))
}

func labels(path spec.Path) []string {
	var quoted []string
	for _, label := range path {
		quoted = append(quoted, spec.Path{label}.String())
	}
	return quoted
}

// settle applies the steps so far. Halving finds those that are refused with few compilations.
func (im *importer) settle() error {
	var try func([]step)
	try = func(steps []step) {
		var edits []spec.Edit
		for _, s := range steps {
			edits = append(edits, s.edits...)
		}
		if len(edits) == 0 || im.refusals > maxRefusals {
			return
		}
		switch edited, err := im.spec.Apply(edits, compile); {
		case err == nil:
			im.spec = edited
		case len(steps) > 1:
			try(steps[:len(steps)/2])
			try(steps[len(steps)/2:])
		case steps[0].entry == nil:
			im.refusals++
			im.note("A setting is left out: %v", err)
		default:
			im.refusals++
			steps[0].entry.is(Unsupported, "left out, because %v", err)
		}
	}
	try(im.steps)
	if im.steps = nil; im.refusals > maxRefusals {
		last := im.Entries[max(0, slices.IndexFunc(im.Entries, func(e *Entry) bool { return strings.HasPrefix(e.Note, "left out") }))]
		return fmt.Errorf("more than %d lines cannot be carried over, such as %s", maxRefusals, last)
	}
	return nil
}

func (im *importer) write() (err error) {
	if im.CUE, err = loader.Format(im.spec); err != nil {
		return err
	}
	heading := "\n// Left out, since they would change how the cluster behaves today. Each is what a line probably meant.\n"
	for _, e := range im.Entries {
		if e.Suggestion != "" {
			im.CUE = fmt.Appendf(im.CUE, "%s//\n// %s\n// %s\n", heading, e, e.Suggestion)
			heading = ""
		}
	}
	s, findings := loader.Compile(spec.Files{"cluster.cue": im.CUE})
	if s == nil {
		return errors.New("the result does not compile:\n" + strings.Join(findings.Strings(), "\n"))
	}
	for _, f := range findings {
		im.note("torsion lint says: %s", f)
	}
	return nil
}
