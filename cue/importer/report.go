package importer

import (
	"fmt"
	"strings"
	"unicode"
)

// Outcome is what became of a line.
type Outcome string

// The outcomes.
const (
	Carried     Outcome = "carried over"
	Obsolete    Outcome = "obsolete"      // Torsion needs no such setting
	NoEffect    Outcome = "had no effect" // TORQUE or Maui ignored it
	Unsupported Outcome = "unsupported"
	Unreadable  Outcome = "unreadable"
)

// Entry accounts for a line, or for one setting of a line that has several.
type Entry struct {
	File    string  `json:"file"`
	Line    int     `json:"line"`
	Text    string  `json:"text"`
	Outcome Outcome `json:"outcome"`
	// Note is the reason or the consequence.
	Note string `json:"note,omitempty"`
	// Suggestion is the CUE for what the line probably meant.
	Suggestion string `json:"suggestion,omitempty"`
}

func (e *Entry) String() string {
	text := fmt.Sprintf("%s:%d: %s: %s", printable(e.File), e.Line, e.Outcome, e.Text)
	if e.Note != "" {
		text += " (" + e.Note + ")"
	}
	return text
}

func (e *Entry) is(outcome Outcome, format string, args ...any) {
	e.Outcome, e.Note = outcome, printable(fmt.Sprintf(format, args...))
}

// printable keeps a site's text on one line of a report or a comment.
func printable(text string) string {
	return strings.Join(strings.FieldsFunc(fmt.Sprintf("%.500s", text), func(c rune) bool { return c == ' ' || !unicode.IsPrint(c) }), " ")
}
