package cli

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable makes a user's text safe for a line of a terminal.
func Printable(text string) string {
	return strings.Map(func(c rune) rune {
		if !unicode.IsPrint(c) {
			return '_'
		}
		return c
	}, text)
}

// Inert keeps a spreadsheet from taking a user's text for a formula.
func Inert(text string) string {
	first, _ := utf8.DecodeRuneInString(text)
	if text != "" && !unicode.IsLetter(first) && !unicode.IsDigit(first) && first != '_' {
		text = "'" + text
	}
	return Printable(text)
}
