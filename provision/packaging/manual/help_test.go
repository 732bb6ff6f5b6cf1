package main

import (
	"strings"
	"testing"
)

func TestBothLayoutsOfHelp(t *testing.T) {
	for text, wants := range map[string][]string{
		"usage: qx [-n] JOB\n\nDo a thing\nwell. Or not.\n.profile is read.\n\n  qx -n 'a\\b'\n\n  -n, --name A|B   the name\n      --json       print JSON\n": {
			"\\&qx \\- Do a thing well\n", ".SH SYNOPSIS\n\\&qx [\\-n] JOB\n", "\n\\&.profile", ".nf\n\\&  qx \\-n \\(aqa\\eb\\(aq\n.fi\n",
			".TP\n.B\n\\&\\-n, \\-\\-name A|B\n\\&the name\n", "\\-\\-json\n",
		},
		"Report\n\nUsage:\n  qx [flags]\n\nExamples:\n  qx --csv\n\nAvailable Commands:\n  sub   Do less\n\nFlags:\n      --csv   as CSV\n\nUse \"qx --help\".\n": {
			"\\&qx \\- Report\n", ".SH SYNOPSIS\n\\&qx [flags]\n", ".SH COMMANDS\n.TP\n.B\n\\&sub\n\\&Do less\n", "\\&as CSV\n.SH EXAMPLES\n.nf\n",
		},
	} {
		page := parseHelp("qx", text).roff("1")
		for _, want := range wants {
			if !strings.Contains(page, want) {
				t.Errorf("want %q in\n%s", want, page)
			}
		}
	}
}
