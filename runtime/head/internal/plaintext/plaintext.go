// Package plaintext makes what a program wrote fit to be read outside a terminal.
package plaintext

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// styling sets a colour or clears the rest of a line. Neither holds any text.
var styling = regexp.MustCompile(`^\x1b\[[0-9;:]{0,64}[mK]`)

// Show is valid UTF-8 whose only control characters are newlines and tabs. It drops colours, and takes a carriage
// return for a newline, so that nothing is overwritten. Other bytes that are no text are spelt out, such as \x07.
func Show(written []byte) string {
	var text strings.Builder
	for len(written) > 0 {
		r, size := utf8.DecodeRune(written)
		if r == '\x1b' {
			size = max(size, len(styling.Find(written)))
		}
		switch {
		case r == '\x1b' && size > 1, bytes.HasPrefix(written, []byte("\r\n")):
		case r == '\r':
			text.WriteByte('\n')
		case r == '\n', r == '\t':
			text.WriteRune(r)
		case size == 1 && (r == utf8.RuneError || unicode.IsControl(r)):
			fmt.Fprintf(&text, `\x%02x`, written[0])
		case r >= utf8.RuneSelf && unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			fmt.Fprintf(&text, `\u%04x`, r)
		default:
			text.WriteRune(r)
		}
		written = written[size:]
	}
	return text.String()
}

// longLine is how far a cut is moved to fall between lines. Beyond that it falls between characters.
const longLine = 1024

// Start is where a stretch that was cut from a longer text is best begun.
func Start(stretch []byte) int {
	if at := bytes.IndexByte(stretch[:min(len(stretch)/2, longLine)], '\n'); at >= 0 {
		return at + 1
	}
	at := 0
	for at < min(len(stretch), utf8.UTFMax-1) && !utf8.RuneStart(stretch[at]) {
		at++
	}
	return at
}

// End is where it is best ended.
func End(stretch []byte) int {
	if at := bytes.LastIndexByte(stretch, '\n'); at >= max(len(stretch)/2, len(stretch)-longLine) {
		return at + 1
	}
	for at := max(0, len(stretch)-utf8.UTFMax+1); at < len(stretch); at++ {
		if !utf8.FullRune(stretch[at:]) {
			return at
		}
	}
	return len(stretch)
}
