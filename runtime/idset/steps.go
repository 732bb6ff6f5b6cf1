package idset

import (
	"fmt"
	"strings"
)

// ParseSteps is Parse for a list whose ranges may have a step: "1-9:2,20" is 1, 3, 5, 7, 9 and 20.
// Each member of a range with a step counts towards MaxRanges.
func ParseSteps(text string) (Set, error) {
	if !strings.Contains(text, ":") {
		return Parse(text)
	}
	var spans []span
	for part := range strings.SplitSeq(text, ",") {
		r, step, err := parseStepped(part)
		if err != nil {
			return Set{}, err
		}
		if step == 1 {
			spans = append(spans, r)
		} else {
			for id := r.first; id <= r.last && len(spans) <= MaxRanges; id += step {
				spans = append(spans, span{id, id})
			}
		}
		if len(spans) > MaxRanges {
			return Set{}, fmt.Errorf("more than %d ranges, or indices that are a step apart", MaxRanges)
		}
	}
	return merged(spans), nil
}

func parseStepped(text string) (r span, step int, err error) {
	bounds, stepText, stepped := strings.Cut(text, ":")
	step, ok := 1, true
	if stepped {
		step, ok = parseID(stepText)
	}
	if !ok || step == 0 || bounds == "" || stepped && !strings.Contains(bounds, "-") {
		return r, 0, fmt.Errorf("%.40q is not a range with a step, such as 1-9:2", text)
	}
	set, err := Parse(bounds)
	if err != nil {
		return r, 0, err
	}
	return set.spans[0], step, nil
}
