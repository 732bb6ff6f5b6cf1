package columns

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
)

// Style is how a table is printed. The zero value is aligned columns under a heading.
type Style struct {
	NoHeader bool
	// Parsable puts a delimiter between whole values, and Trailing one after the last too.
	Parsable, Trailing bool
	// Delimiter is nil for "|".
	Delimiter *string
}

// Options are -n, -p and -P.
func (s *Style) Options() []getopt.Option {
	parsable := func(trailing bool) func(string) error {
		return func(string) error {
			s.Parsable = true
			s.Trailing = trailing
			return nil
		}
	}
	return []getopt.Option{
		getopt.Flag("noheader n", "print no heading", &s.NoHeader),
		{Names: "parsable p", Help: "end each value with |", Set: parsable(true)},
		{Names: "parsable2 P", Help: "put | between the values", Set: parsable(false)},
	}
}

// Table makes lines of text from rows.
type Table[R any] struct {
	Style
	Fields []Field[R]
}

// Heading is the lines above the first row, if any.
func (t Table[R]) Heading() string {
	if t.NoHeader {
		return ""
	}
	title := func(f Field[R]) string { return cmp.Or(f.Title, f.Name) }
	if t.Parsable {
		return t.line(title)
	}
	width := func(f Field[R]) int { return cmp.Or(f.room(), len(title(f))) }
	return t.line(func(f Field[R]) string { return fmt.Sprintf("%.*s", width(f), title(f)) }) +
		t.line(func(f Field[R]) string { return strings.Repeat("-", width(f)) })
}

// Line is one row.
func (t Table[R]) Line(row R) string {
	return t.line(func(f Field[R]) string { return cli.Printable(f.Value(row)) })
}

func (t Table[R]) line(text func(Field[R]) string) string {
	delimiter := "|"
	if t.Delimiter != nil {
		delimiter = *t.Delimiter
	}
	var out strings.Builder
	for i, f := range t.Fields {
		if !t.Parsable {
			out.WriteString(f.fit(text(f)) + " ")
			continue
		}
		out.WriteString(text(f))
		if t.Trailing || i < len(t.Fields)-1 {
			out.WriteString(delimiter)
		}
	}
	return out.String() + "\n"
}

func (f Field[R]) room() int { return max(f.Width, -f.Width) }

// fit pads a value, or cuts it and marks that with a plus.
func (f Field[R]) fit(value string) string {
	if f.Width != 0 && !f.Whole && utf8.RuneCountInString(value) > f.room() {
		return fmt.Sprintf("%.*s+", f.room()-1, value)
	}
	return fmt.Sprintf("%*s", f.Width, value)
}

// List reads the names in an option's value, which has commas between them.
func List(text string) (names []string) {
	for name := range strings.SplitSeq(text, ",") {
		name = strings.Trim(name, `"'`)
		if name != "" {
			names = append(names, name)
		}
	}
	return names
}

// ListOption is an option whose lists add up.
func ListOption(names, help string, to *[]string) getopt.Option {
	return getopt.Option{Names: names, Value: "LIST", Help: help, Set: func(text string) error {
		*to = append(*to, List(text)...)
		return nil
	}}
}
