// Package columns is the format language and the tables of sacct, sacctmgr and sshare.
package columns

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// These bound a format.
const (
	MaxWidth   = 4096
	MaxColumns = 1000
)

// Field is a column of a table whose rows are of type R.
type Field[R any] struct {
	Name string
	// Title is the heading, if that is not Name.
	Title string
	// Width is negative for a column that is aligned left, and 0 for one that is as wide as each value.
	Width int
	// Whole lets a value overflow the column instead of being cut.
	Whole bool
	// Value is nil for a field that Slurm has and Torsion lacks.
	Value func(R) string
}

// Parse reads NAME[%[-]WIDTH],... A name may be in any case. One that is cut short means the first
// field that begins so, and ALL means every field that has a value.
func Parse[R any](fields []Field[R], format string) ([]Field[R], error) {
	var chosen []Field[R]
	for item := range strings.SplitSeq(format, ",") {
		item = strings.TrimSpace(item)
		if item == "" {
			continue
		}
		name, width, hasWidth := strings.Cut(item, "%")
		named, err := lookUp(fields, name)
		if err != nil {
			return nil, err
		}
		for _, f := range named {
			if hasWidth {
				f.Width, err = strconv.Atoi(width)
			}
			if err != nil || f.Width < -MaxWidth || f.Width > MaxWidth {
				return nil, fmt.Errorf("the width in %.80q is not a number from -%d to %[2]d", item, MaxWidth)
			}
			chosen = append(chosen, f)
		}
		if len(chosen) > MaxColumns {
			return nil, fmt.Errorf("a format may have %d fields", MaxColumns)
		}
	}
	if len(chosen) == 0 {
		return nil, invalidField("")
	}
	return chosen, nil
}

func lookUp[R any](fields []Field[R], name string) ([]Field[R], error) {
	if strings.EqualFold(name, "all") {
		return Present(fields), nil
	}
	i := slices.IndexFunc(fields, func(f Field[R]) bool { return strings.EqualFold(f.Name, name) })
	if i < 0 {
		i = slices.IndexFunc(fields, func(f Field[R]) bool { return Abbreviates(name, f.Name) })
	}
	if i < 0 {
		return nil, invalidField(name)
	}
	if fields[i].Value == nil {
		return nil, fmt.Errorf("the field %s is not supported: Torsion does not record it", fields[i].Name)
	}
	return fields[i : i+1], nil
}

func invalidField(name string) error {
	return fmt.Errorf("%s: %.80q", "Invalid field requested", name)
}

// Abbreviates reports whether a word begins with what was typed, in any case.
func Abbreviates(typed, word string) bool {
	return typed != "" && len(typed) <= len(word) && strings.EqualFold(typed, word[:len(typed)])
}

// Present is the fields that have a value.
func Present[R any](fields []Field[R]) []Field[R] {
	return slices.DeleteFunc(slices.Clone(fields), func(f Field[R]) bool { return f.Value == nil })
}

// Lacking is fields without a value, by their names with blanks between them.
func Lacking[R any](names string) (fields []Field[R]) {
	for name := range strings.FieldsSeq(names) {
		fields = append(fields, Field[R]{Name: name})
	}
	return fields
}

// Names lists the fields that have a value, four on a line, as --helpformat does.
func Names[R any](fields []Field[R]) string {
	var out strings.Builder
	for line := range slices.Chunk(Present(fields), 4) {
		names := make([]string, len(line))
		for i, f := range line {
			names[i] = fmt.Sprintf("%-19s", f.Name)
		}
		out.WriteString(strings.Join(names, " ") + "\n")
	}
	return out.String()
}
