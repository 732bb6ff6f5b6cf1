// Package keyword matches the words of a search against jobs' texts and nodes. It also tells
// quickly that a word is in none of many texts, so that a search can pass over them.
package keyword

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

const digits = "0123456789"

// Word is one word of a search. Case does not matter.
type Word struct {
	text  string
	ascii bool
	// A name such as n07.lab is in a folded list as n[01-09].lab: before, a number among others, and after.
	before, number, after string
	// Any text or list of nodes that has the word has one of the needles, once both are flattened.
	needles [][]byte
}

// Parse splits a search at spaces.
func Parse(search string) []Word {
	var words []Word
	for text := range strings.FieldsSeq(strings.ToLower(search)) {
		words = append(words, newWord(text))
	}
	return words
}

func newWord(text string) Word {
	w := Word{text: text, ascii: utf8.RuneCountInString(text) == len(text), needles: [][]byte{Flatten(nil, []byte(text))}}
	end := strings.LastIndexAny(text, digits) + 1
	start := len(strings.TrimRight(text[:end], digits))
	if start > 0 && start < end {
		w.before, w.number, w.after = text[:start]+"[", text[start:end], "]"+text[end:]
		w.needles = append(w.needles, Flatten(nil, []byte(w.before)))
	}
	return w
}

// String is in lower case.
func (w *Word) String() string { return w.text }

// In reports whether the word is a part of the text.
func In[T string | []byte](w *Word, text T) bool {
	if !w.ascii {
		return strings.Contains(strings.ToLower(string(text)), w.text)
	}
	for i := 0; i+len(w.text) <= len(text); i++ {
		if lower(text[i]) == w.text[0] && equal(text[i:i+len(w.text)], w.text) {
			return true
		}
	}
	return false
}

func equal[T string | []byte](text T, lowered string) bool {
	if len(text) != len(lowered) {
		return false
	}
	for i := range len(text) {
		if lower(text[i]) != lowered[i] {
			return false
		}
	}
	return true
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

// Is reports whether the word is the whole name.
func (w *Word) Is(name string) bool { return equal(name, w.text) }

// Among reports whether the word is one of some nodes, given as the patterns of hostlist.Fold between spaces.
func (w *Word) Among(nodes []byte) bool {
	for pattern := range bytes.SplitSeq(nodes, []byte(" ")) {
		if equal(pattern, w.text) || w.inPattern(pattern) {
			return true
		}
	}
	return false
}

func (w *Word) inPattern(pattern []byte) bool {
	start, end := len(w.before), len(pattern)-len(w.after)
	if w.number == "" || start > end || !equal(pattern[:start], w.before) || !equal(pattern[end:], w.after) {
		return false
	}
	for span := range bytes.SplitSeq(pattern[start:end], []byte(",")) {
		first, last, isRange := bytes.Cut(span, []byte("-"))
		if !isRange {
			last = first
		}
		// A range pads its numbers to the width of the first.
		n := w.number
		fromFirst := len(n) == len(first) && n >= string(first) || len(n) > len(first) && n[0] != '0'
		toLast := len(n) < len(last) || len(n) == len(last) && n <= string(last)
		if fromFirst && toLast {
			return true
		}
	}
	return false
}

// MayBeIn is false only if no text or list of nodes within the flattened bytes has the word.
func (w *Word) MayBeIn(flat []byte) bool {
	return !w.ascii || slices.ContainsFunc(w.needles, func(needle []byte) bool { return bytes.Contains(flat, needle) })
}
