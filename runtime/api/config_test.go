package api

import (
	"strings"
	"testing"
)

func TestAPublicRefusalQuotesNoSecret(t *testing.T) {
	for finding, want := range map[string]string{
		`a.cue:2:3: mom.prologue.script: conflicting values "hunter2" and "x"`: "a.cue:2:3: mom.prologue.script (",
		`a.cue:2:3: mom.environment.PIN: hunter2 is no string`:                 "a.cue:2:3: mom.environment.PIN (",
		`a.cue:2:3: missing ',' before "hunter2"`:                              "a.cue:2:3: missing (",
		`a.cue:2:3: queues.a.max: "x" is no time`:                              `a.cue:2:3: queues.a.max: "x" is no time`,
	} {
		got := (&Refusal{Findings: []string{finding}}).Public().Findings[0]
		if !strings.HasPrefix(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s\nis shown as %s", finding, got)
		}
	}
}
