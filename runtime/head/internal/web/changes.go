package web

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	shortChange = 120 // characters that are read at a glance
	maxValue    = 400 // characters of one value
)

// describeChange is the change as torsion plan prints it, or for long values only what differs.
func describeChange(c spec.Change) string {
	line := c.String()
	switch {
	case len(line) <= shortChange:
		return line
	case c.Old == nil || c.New == nil:
		return cut(line)
	}
	var was, is []json.RawMessage
	if json.Unmarshal(c.Old, &was) == nil && json.Unmarshal(c.New, &is) == nil {
		return fmt.Sprintf("~ %s: %s", c.Path, listChange(was, is))
	}
	before, after := differingEnds(string(c.Old), string(c.New))
	return fmt.Sprintf("~ %s: %s -> %s", c.Path, cut(before), cut(after))
}

func listChange(was, is []json.RawMessage) string {
	var parts []string
	if added := missingFrom(was, is); added != nil {
		parts = append(parts, "added "+cut(strings.Join(added, ", ")))
	}
	if removed := missingFrom(is, was); removed != nil {
		parts = append(parts, "removed "+cut(strings.Join(removed, ", ")))
	}
	if parts == nil {
		parts = []string{"put in another order"}
	}
	return fmt.Sprintf("%s (%s in all, from %s)", strings.Join(parts, "; "), format.Number(len(is)), format.Number(len(was)))
}

// missingFrom is the items that the list lacks, or has less often.
func missingFrom(list, items []json.RawMessage) (missing []string) {
	has := map[string]int{}
	for _, item := range list {
		has[string(item)]++
	}
	for _, item := range items {
		has[string(item)]--
		if has[string(item)] < 0 {
			missing = append(missing, string(item))
		}
	}
	return missing
}

// differingEnds drops all but a little of what two texts begin with.
func differingEnds(a, b string) (string, string) {
	const context = 40
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if same <= context {
		return a, b
	}
	return "…" + strings.ToValidUTF8(a[same-context:], ""), "…" + strings.ToValidUTF8(b[same-context:], "")
}

func cut(text string) string {
	if short := fmt.Sprintf("%.*s", maxValue, text); short != text {
		return short + "…"
	}
	return text
}
