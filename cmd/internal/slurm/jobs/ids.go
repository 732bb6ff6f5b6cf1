package jobs

import (
	"strings"

	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Pick is an id as it was typed: a job or a whole array, or some elements.
type Pick struct {
	Text   string
	Number int64
	// Indices is zero for the whole.
	Indices idset.Set
	// Step is what follows a dot: a number or "batch".
	Step string
	// Server is any other word there.
	Server string
}

// Split cuts a list at the commas outside brackets, and at blanks.
func Split(list string) []string {
	inBrackets := false
	var words []string
	start := 0
	for i, c := range list + " " {
		switch {
		case c == '[' || c == ']':
			inBrackets = c == '['
		case c == ' ' || c == '\n' || c == '\t' || c == ',' && !inBrackets:
			if i > start {
				words = append(words, list[start:i])
			}
			start = i + 1
		}
	}
	return words
}

// BadID is a word that is no id.
type BadID string

func (b BadID) Error() string { return "Invalid job id: " + string(b[:min(len(b), 80)]) }

// ParsePicks reads a list such as 12,13_4,14_[1-3]. With steps it also takes 12.0 and 12.batch.
// After any other dot comes the server's name, as qsub prints it.
func ParsePicks(list string, steps bool) ([]Pick, error) {
	var picks []Pick
	for _, word := range Split(list) {
		text, suffix, dotted := strings.Cut(word, ".")
		id, indices, err := slurm.ParseIDs(strings.TrimSuffix(text, "[]"))
		isStep := suffix == slurm.BatchStep || strings.Trim(suffix, "0123456789") == ""
		if err != nil || dotted && (suffix == "" || isStep && !steps) {
			return nil, BadID(word)
		}
		p := Pick{Text: word, Number: id.Number(), Indices: indices}
		if index, isElement := id.Index(); isElement {
			p.Indices = idset.Of(index)
		}
		if isStep {
			p.Step = suffix
		} else {
			p.Server = suffix
		}
		picks = append(picks, p)
	}
	return picks, nil
}

// ID is the one element that is picked, or else the bare number.
func (p Pick) ID() job.ID {
	if first, last := p.Indices.Bounds(); !p.Indices.IsZero() && first == last {
		return job.NewID(p.Number).Element(first)
	}
	return job.NewID(p.Number)
}

// OnServer is an id for a request, in which the server checks the name that was typed.
func (p Pick) OnServer(id job.ID) string {
	if p.Server == "" {
		return id.String()
	}
	return id.On(p.Server)
}

// Covers reports whether the pick names a job or an element.
func (p Pick) Covers(id job.ID) bool {
	index, isElement := id.Index()
	return id.Number() == p.Number && (p.Indices.IsZero() || isElement && p.Indices.Has(index))
}

// byNumber merges the picks of each job.
func byNumber(picks []Pick) map[int64]Pick {
	merged := make(map[int64]Pick, len(picks))
	for _, p := range picks {
		earlier, seen := merged[p.Number]
		switch {
		case !seen || p.Indices.IsZero():
		case earlier.Indices.IsZero():
			p = earlier
		default:
			p.Indices = p.Indices.Union(earlier.Indices)
		}
		merged[p.Number] = p
	}
	return merged
}
