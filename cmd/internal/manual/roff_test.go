//go:build linux

package manual

import "testing"

func TestTextIsNoRequestToRoff(t *testing.T) {
	got := paragraphs(".profile is read.\n\n  qx -n 'a\\b'\n")
	if want := "\\&.profile is read.\n.PP\n.nf\n\\&  qx \\-n \\(aqa\\eb\\(aq\n.fi\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
