package plaintext

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestShow(t *testing.T) {
	for written, want := range map[string]string{
		"größe\t<b>\r\n":             "größe\t<b>\n",
		"\x1b[1;31mred\x1b[0m\x1b[K": "red",
		"10%\r20%":                   "10%\n20%",
		"\x00\a\x1b[2J\x7f":          `\x00\x07\x1b[2J\x7f`,
		"caf\xe9 \ufffd":             "caf\\xe9 \ufffd",
		"\u202eevil\u009b":           `\u202eevil\u009b`,
	} {
		if got := Show([]byte(written)); got != want {
			t.Errorf("%q is shown as %q, want %q", written, got, want)
		}
	}
}

func TestACutFallsBetweenLinesOrCharacters(t *testing.T) {
	for stretch, want := range map[string]string{"ne\ntwo\nthree\nfo": "two\nthree\n", "日本語です"[1:14]: "本語で", "": ""} {
		if got := stretch[Start([]byte(stretch)):End([]byte(stretch))]; got != want {
			t.Errorf("%q is cut to %q, want %q", stretch, got, want)
		}
	}
}

func FuzzWhatIsShownIsText(f *testing.F) {
	f.Add([]byte("a\x1b[31m\xff\r\x00"))
	f.Fuzz(func(t *testing.T, written []byte) {
		text := Show(written)
		isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		if !utf8.ValidString(text) || strings.ContainsFunc(text, isControl) || len(text) > 4*len(written) {
			t.Errorf("%q is shown as %q", written, text)
		}
		if Start(written) > len(written) || End(written) > len(written) {
			t.Errorf("%q is cut outside itself", written)
		}
	})
}
