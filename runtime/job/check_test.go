package job

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func TestLimitsAreExact(t *testing.T) {
	text := func(n int) string { return "/" + strings.Repeat("x", n-1) }
	variable := func(n int) []byte { return append([]byte("A="), bytes.Repeat([]byte("x"), n-2)...) }
	for what, c := range map[string]struct {
		limit int
		check func(n int) error
	}{
		"name":      {MaxName, func(n int) error { return Options{Name: text(n)}.Check() }},
		"path":      {MaxPath, func(n int) error { return Options{Stdout: Path{Path: text(n)}}.Check() }},
		"addresses": {MaxListEntries, func(n int) error { return Options{MailUsers: slices.Repeat([]string{"a"}, n)}.Check() }},
		"script":    {MaxScript, func(n int) error { return Payload{Script: make([]byte, n)}.Check() }},
		"arguments": {MaxArguments, func(n int) error { return Payload{Arguments: []byte(text(n))}.Check() }},
		"variable":  {MaxVariable, func(n int) error { return Payload{Variables: [][]byte{variable(n)}}.Check() }},
		"environment": {MaxVariables / 1024, func(n int) error {
			return Payload{Variables: slices.Repeat([][]byte{variable(1024)}, n)}.Check()
		}},
	} {
		if at, past := c.check(c.limit), c.check(c.limit+1); at != nil || past == nil {
			t.Errorf("%s: at the limit %v, past it %v", what, at, past)
		}
	}
}

func TestCheckAddress(t *testing.T) {
	for _, good := range []string{"alice", "a.b+jobs@example.org", "o'neil@example.org"} {
		if err := CheckAddress(good); err != nil {
			t.Error(err)
		}
	}
	for _, bad := range []string{"", "@x", "a@", "a@b@c", "-oQ", "|true", "/tmp/file", "$(id)", "a b", "a\nBcc: b", "a\xff", "<a@b>"} {
		if CheckAddress(bad) == nil {
			t.Errorf("%q passes", bad)
		}
	}
}
