// Package plain turns a file as an editor saved it into UTF-8 with LF.
package plain

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text decodes a file. Bad bytes become U+FFFD.
func Text(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	// With CR alone left in, the first comment would swallow the file.
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
}
