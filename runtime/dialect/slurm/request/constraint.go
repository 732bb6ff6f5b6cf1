package request

import (
	"fmt"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

// maxConstraint bounds the text of a constraint, and with that its nesting.
const maxConstraint = 1024

// Constraint is features joined by & and |. Slurm reads it from left to right. An empty one holds for every node.
type Constraint []term

type term struct {
	// or joins it to what comes before it with |.
	or      bool
	feature string
	group   Constraint
}

func parseConstraint(text string) (Constraint, error) {
	switch {
	case text == "":
		return nil, nil
	case len(text) > maxConstraint:
		return nil, fmt.Errorf("it is longer than %d bytes", maxConstraint)
	case strings.ContainsAny(text, "[]*"):
		return nil, &getopt.Unsupported{Advice: "counts and brackets are not; join features with & and |"}
	}
	c, rest, ok := parseTerms(text)
	if !ok || rest != "" {
		return nil, fmt.Errorf("%.80q is not features such as bigmem&(a100|h100)", text)
	}
	return c, nil
}

func parseTerms(text string) (c Constraint, rest string, ok bool) {
	var t term
	for {
		if inner, opens := strings.CutPrefix(text, "("); opens {
			t.group, text, ok = parseTerms(inner)
			ok = ok && strings.HasPrefix(text, ")")
			text = strings.TrimPrefix(text, ")")
		} else {
			end := strings.IndexAny(text+")", "&,|)")
			t.feature, text = text[:end], text[end:]
			ok = hostlist.CheckName(t.feature) == nil
		}
		c = append(c, t)
		if !ok || text == "" || !strings.ContainsRune("&,|", rune(text[0])) {
			return c, text, ok
		}
		t = term{or: text[0] == '|'}
		text = text[1:]
	}
}

func (c Constraint) holds(properties []string) bool {
	result := true
	for _, t := range c {
		has := slices.Contains(properties, t.feature)
		if t.group != nil {
			has = t.group.holds(properties)
		}
		if t.or {
			result = result || has
		} else {
			result = result && has
		}
	}
	return result
}

func (c Constraint) hasChoice() bool {
	return slices.ContainsFunc(c, func(t term) bool { return t.or || t.group.hasChoice() })
}

// required is features that every node must have, whatever the choice.
func (c Constraint) required() (features []string) {
	for _, t := range c {
		switch {
		case t.or:
			features = nil
		case t.group != nil:
			features = append(features, t.group.required()...)
		default:
			features = append(features, t.feature)
		}
	}
	return features
}
