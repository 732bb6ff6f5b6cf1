package loader

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/token"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// maxFindings is where a report stops: more come from a loop in the files, not from typing.
const maxFindings = 1000

// Finding is one thing wrong in the files.
type Finding = spec.Finding

// Findings are in the order of the files.
type Findings []Finding

// Errors counts those that are not warnings.
func (fs Findings) Errors() int {
	n := 0
	for _, f := range fs {
		if f.Severity == spec.Error {
			n++
		}
	}
	return n
}

// Strings is a line for each.
func (fs Findings) Strings() []string {
	lines := make([]string, len(fs))
	for i, f := range fs {
		lines[i] = f.String()
	}
	return lines
}

func (fs Findings) Error() string {
	return "the configuration has errors:\n" + strings.Join(fs.Strings(), "\n")
}

// In is the findings with the folder in front of each file's name.
func (fs Findings) In(dir string) Findings {
	moved := slices.Clone(fs)
	for i := range moved {
		moved[i].File = filepath.Join(dir, moved[i].File)
	}
	return moved
}

func (fs Findings) sorted() Findings {
	slices.SortFunc(fs, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(fs)
}

func (c *compiler) add(pos token.Position, path spec.Path, message string, warning bool) {
	f := Finding{File: pos.Filename, Line: pos.Line, Column: pos.Column, Severity: spec.Error, Message: message}
	if warning {
		f.Severity = spec.Warning
	}
	if len(path) > 0 {
		f.Block = blockOf(path)
		f.Setting = fmt.Sprintf("%.200s", path)
		f.Message = f.Setting + ": " + message
	}
	f.Message = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf("%.600s", f.Message))
	if len(c.findings) < maxFindings || !warning && c.findings.Errors() == 0 {
		c.findings = append(c.findings, f)
	}
}

// refuse reports a setting whose value cannot be used.
func (c *compiler) refuse(path spec.Path, format string, args ...any) {
	if len(c.findings) <= maxFindings {
		c.add(c.locate(path), path, fmt.Sprintf(format, args...), false)
		c.markFaulty(path)
	}
}

func (c *compiler) markFaulty(path spec.Path) {
	if len(path) > 0 && len(c.faulty) <= maxFindings {
		c.faulty = append(c.faulty, path)
	}
}

// locate finds a setting in the user's files or, if it is not there, the nearest block around it.
func (c *compiler) locate(path spec.Path) token.Position {
	pos := token.Position{Filename: c.files.Names()[0], Line: 1, Column: 1}
	v := c.root
	for i, label := range path {
		selector := cue.Str(cmp.Or(c.misspelt[path[:i+1].String()], label))
		if n, err := strconv.Atoi(label); err == nil && n >= 0 && !v.LookupPath(cue.MakePath(selector)).Exists() {
			selector = cue.Index(n)
		}
		v, _ = v.Default()
		if v = v.LookupPath(cue.MakePath(selector)); !v.Exists() {
			break
		}
		if at := position(v); c.inFiles(at) {
			pos = at.Position()
		}
	}
	return pos
}

func position(v cue.Value) token.Pos {
	if field, ok := v.Source().(*ast.Field); ok {
		return field.Label.Pos()
	}
	return v.Pos()
}

func (c *compiler) inFiles(pos token.Pos) bool {
	_, ok := c.files[pos.Filename()]
	return ok && pos.Line() > 0
}

// reportCUE reports errors of evaluation. It puts each at the last place involved, and names the others.
func (c *compiler) reportCUE(err error, near spec.Path) {
	for _, e := range errors.Errors(err) {
		path := unquoted(e.Path())
		format, args := e.Msg()
		message := fmt.Sprintf(format, args...)
		// One finding for a setting is enough: CUE has an error for each alternative of a disjunction.
		if strings.Contains(message, "errors in empty disjunction") || c.isFaulty(path) || len(c.findings) > maxFindings {
			continue
		}
		if cause := errors.Unwrap(e); cause != nil {
			message = strings.TrimPrefix(message+": "+cause.Error(), ": ")
		}
		if len(path) == 0 {
			path = near
		}
		pos := c.locate(path)
		places := slices.DeleteFunc(errors.Positions(e), func(p token.Pos) bool { return !c.inFiles(p) })
		if len(places) > 0 {
			pos = places[len(places)-1].Position()
		}
		switch {
		case strings.HasPrefix(message, "conflicting values") && len(places) > 1:
			message += fmt.Sprintf(" (the other is at %s): a setting has one value, and a later one does not replace it", places[0])
		case strings.HasPrefix(message, "reference ") && strings.HasSuffix(message, "not found"):
			message += ": text needs double quotes"
		}
		c.addQuoting(pos, path, message)
		c.markFaulty(path)
	}
}

func unquoted(labels []string) spec.Path {
	path := slices.Clone(labels)
	for i, label := range path {
		if text, err := strconv.Unquote(label); err == nil {
			path[i] = text
		}
	}
	return path
}
