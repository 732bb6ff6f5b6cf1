// Package format is the languages in which squeue and sinfo are told what to print, and in what order.
package format

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
)

// Limits on a format.
const (
	MaxWidth   = 10_000
	MaxColumns = 1000
)

// longWidth is that of a column of --Format that names none.
const longWidth = 20

// Field is something that can be shown of a row of type R.
type Field[R any] struct {
	// Letter is its name after %, or 0. Names are those of --Format, between blanks.
	Letter  byte
	Names   string
	Heading string
	Value   func(R) string
	// Order is nil if the text of the values is what to sort by.
	Order func(a, b R) int
	// Uncut lets a value that is aligned to the right overflow its column.
	Uncut bool
	// Kind is the command's own to give a meaning.
	Kind int
}

// Column is a field in its place.
type Column[R any] struct {
	*Field[R]
	// Width is 0 for that of each value. With Fitted, Format.Fit sets it.
	Width         int
	Right, Fitted bool
	Suffix        string
}

// Format is how each line looks.
type Format[R any] struct {
	Prefix  string
	Columns []Column[R]
}

// Parse reads --format: text with %[.][WIDTH]LETTER in it, or %all. A WIDTH of # fits the values.
func Parse[R any](fields []Field[R], text string) (Format[R], error) {
	if strings.EqualFold(text, "%all") {
		return all(fields), nil
	}
	var f Format[R]
	f.Prefix, text = literal(text)
	for text != "" {
		var c Column[R]
		rest, err := c.readWidth(text[1:])
		if err != nil {
			return f, err
		}
		if rest != "" {
			c.Field = byLetter(fields, rest[0])
		}
		if c.Field == nil {
			_, size := utf8.DecodeRuneInString(rest)
			return f, fmt.Errorf("%.40s is not a field", text[:len(text)-len(rest)+size])
		}
		c.Suffix, text = literal(rest[1:])
		f.Columns = append(f.Columns, c)
	}
	return f, f.check()
}

// literal splits text before its first field. In what it has passed, %% becomes %.
func literal(text string) (passed, rest string) {
	end := 0
	for end < len(text) && (text[end] != '%' || strings.HasPrefix(text[end:], "%%")) {
		if text[end] == '%' {
			end++
		}
		end++
	}
	return strings.ReplaceAll(text[:end], "%%", "%"), text[end:]
}

// ParseLong reads --Format: NAME[:[.][WIDTH][SUFFIX]], with commas between them.
func ParseLong[R any](fields []Field[R], text string) (Format[R], error) {
	if strings.EqualFold(text, "all") {
		return all(fields), nil
	}
	var f Format[R]
	for item := range strings.SplitSeq(text, ",") {
		if item == "" {
			continue
		}
		name, layout, hasLayout := strings.Cut(item, ":")
		c := Column[R]{Field: byName(fields, name), Width: longWidth}
		if c.Field == nil {
			return f, fmt.Errorf("%.40q is not a field", name)
		}
		if hasLayout {
			var err error
			c.Suffix, err = c.readWidth(layout)
			if err != nil {
				return f, err
			}
		}
		f.Columns = append(f.Columns, c)
	}
	if f.Columns == nil {
		return f, errors.New("it names no field")
	}
	return f, f.check()
}

func (f Format[R]) check() error {
	if len(f.Columns) > MaxColumns {
		return fmt.Errorf("it has more than %d fields", MaxColumns)
	}
	return nil
}

func (c *Column[R]) readWidth(text string) (rest string, err error) {
	text, c.Right = strings.CutPrefix(text, ".")
	if c.Field == nil { // after a name of --Format, # is a suffix
		text, c.Fitted = strings.CutPrefix(text, "#")
	}
	rest = strings.TrimLeft(text, "0123456789")
	digits := text[:len(text)-len(rest)]
	c.Width, err = strconv.Atoi("0" + digits)
	if err != nil || c.Width > MaxWidth {
		return "", fmt.Errorf("the width %.40s is more than %d", digits, MaxWidth)
	}
	return rest, nil
}

func byLetter[R any](fields []Field[R], letter byte) *Field[R] {
	for i := range fields {
		if fields[i].Letter == letter && letter != 0 {
			return &fields[i]
		}
	}
	return nil
}

func byName[R any](fields []Field[R], name string) *Field[R] {
	for i := range fields {
		for known := range strings.FieldsSeq(fields[i].Names) {
			if strings.EqualFold(known, name) {
				return &fields[i]
			}
		}
	}
	return nil
}

func all[R any](fields []Field[R]) (f Format[R]) {
	for _, letter := range []byte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") {
		if field := byLetter(fields, letter); field != nil {
			f.Columns = append(f.Columns, Column[R]{Field: field, Suffix: "|"})
		}
	}
	f.Columns[len(f.Columns)-1].Suffix = ""
	return f
}

// Has reports whether a column is of this kind.
func (f Format[R]) Has(kind int) bool {
	return slices.ContainsFunc(f.Columns, func(c Column[R]) bool { return c.Kind == kind })
}

// Fit widens each column that asked for it, until it holds its heading and its values.
func (f Format[R]) Fit(rows []R) {
	for i := range f.Columns {
		c := &f.Columns[i]
		if !c.Fitted {
			continue
		}
		c.Width = max(c.Width, len(c.Heading))
		for _, r := range rows {
			c.Width = max(c.Width, utf8.RuneCountInString(c.Value(r)))
		}
	}
}

// WriteHeading writes the line of headings. A failure shows when w is flushed.
func (f Format[R]) WriteHeading(w *bufio.Writer) {
	line := append(w.AvailableBuffer(), f.Prefix...)
	for i := range f.Columns {
		line = f.Columns[i].add(line, f.Columns[i].Heading, true)
	}
	_, _ = w.Write(append(line, '\n'))
}

// Write writes a row, as one line whatever its values have in them.
func (f Format[R]) Write(w *bufio.Writer, row R) {
	line := append(w.AvailableBuffer(), f.Prefix...)
	for i := range f.Columns {
		c := &f.Columns[i]
		line = c.add(line, cli.Printable(c.Value(row)), !c.Uncut || !c.Right)
	}
	_, _ = w.Write(append(line, '\n'))
}

func (c *Column[R]) add(line []byte, value string, cut bool) []byte {
	spare := c.Width - utf8.RuneCountInString(value)
	if spare < 0 && c.Width > 0 && cut {
		value = string([]rune(value)[:c.Width])
	}
	if !c.Right {
		line = append(line, value...)
	}
	for range spare {
		line = append(line, ' ')
	}
	if c.Right {
		line = append(line, value...)
	}
	return append(line, c.Suffix...)
}
