package config

import (
	"slices"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestPublicLinesQuoteNoSecret(t *testing.T) {
	const withheld = " (a manager sees the rest in torsion status)"
	for f, want := range map[spec.Finding]string{
		{Block: "mom", Setting: "mom.environment.PIN", Message: "mom.environment.PIN: hunter2 is no string"}: "mom.environment.PIN" + withheld,
		{Message: "expected a comma before hunter2"}:                                                         "there is an error here" + withheld,
		{Message: "queues: hunter2 only looks like a setting"}:                                               "there is an error here" + withheld,
		{Block: "queues", Setting: "queues.a.max", Message: `queues.a.max: "x" is no time`}:                  `queues.a.max: "x" is no time`,
	} {
		f.File, f.Line, f.Column, f.Severity = "a.cue", 2, 3, spec.Error
		got := groundsOf("/etc", []spec.Finding{f, {Severity: spec.Warning}})
		const place = "/etc/a.cue:2:3: "
		if !slices.Equal(got.Full, []string{place + f.Message}) || !slices.Equal(got.Public, []string{place + want}) {
			t.Errorf("%s is shown as %q", f, got)
		}
	}
}
