package whatif

import (
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// The most settings that the text and the page name, and the most characters of each.
const (
	namedSettings = 40
	settingLength = 300
)

// differences lists the settings that differ and bear on a replay. The others stay
// out, since a report is passed around and a hook's script may hold a secret.
func differences(before, after *spec.Spec) []spec.Change {
	replayed := func(s *spec.Spec) *spec.Spec {
		return &spec.Spec{
			Server: spec.Server{DefaultQueue: s.Server.DefaultQueue, Default: s.Server.Default, Min: s.Server.Min, Max: s.Server.Max},
			Nodes:  s.Nodes, Queues: s.Queues, Rules: s.Rules, Policy: s.Policy,
		}
	}
	return spec.Diff(replayed(before), replayed(after))
}

func settingLines(changes []spec.Change) (lines []string) {
	for _, c := range changes {
		line := []rune(printable(c.String()))
		if len(line) > settingLength {
			line = append(line[:settingLength], []rune("...")...)
		}
		lines = append(lines, string(line))
	}
	return shorten(lines, namedSettings)
}

func shorten(lines []string, most int) []string {
	if len(lines) <= most {
		return lines
	}
	return append(lines[:most], fmt.Sprintf("and %d more, which --json lists", len(lines)-most))
}
