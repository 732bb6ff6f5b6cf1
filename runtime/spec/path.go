package spec

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Path names a setting by its labels in the files. An element of a list is named by its index.
type Path []string

// With is the path of something below p.
func (p Path) With(labels ...string) Path { return slices.Concat(p, labels) }

// Within reports whether p is outer or lies below it.
func (p Path) Within(outer Path) bool {
	return len(p) >= len(outer) && slices.Equal(p[:len(outer)], outer)
}

// String is the path as CUE writes it: nodes."n[1-4]".properties[0].
func (p Path) String() string {
	var text strings.Builder
	for _, label := range p {
		if _, err := strconv.ParseUint(label, 10, 31); err == nil {
			text.WriteString("[" + label + "]")
			continue
		}
		if text.Len() > 0 {
			text.WriteByte('.')
		}
		if label == "" || strings.ContainsFunc(label, func(c rune) bool { return c != '_' && !unicode.IsLetter(c) && !unicode.IsDigit(c) }) {
			label = strconv.Quote(label)
		}
		text.WriteString(label)
	}
	return text.String()
}
