package hostlist

import "fmt"

// Limits on a List.
const (
	MaxListText  = 16 << 10
	MaxListHosts = 20_000
)

// List is patterns with commas between them: "n[01-04,07],gpu1".
type List string

// Names is the hosts in the order given, each once.
func (l List) Names() ([]string, error) {
	if len(l) > MaxListText {
		return nil, fmt.Errorf("is longer than %d bytes", MaxListText)
	}
	var names []string
	seen := map[string]bool{}
	expanded := 0
	for _, pattern := range l.Patterns() {
		more, err := Expand(pattern)
		if err != nil {
			return nil, err
		}
		expanded += len(more)
		if expanded > MaxListHosts {
			return nil, fmt.Errorf("stands for more than %d hosts", MaxListHosts)
		}
		for _, name := range more {
			if !seen[name] {
				seen[name] = true
				names = append(names, name)
			}
		}
	}
	return names, nil
}

// Patterns splits the list at each comma outside brackets.
func (l List) Patterns() []string {
	if l == "" {
		return nil
	}
	var patterns []string
	start, inBrackets := 0, false
	for i, c := range l {
		switch {
		case c == '[' || c == ']':
			inBrackets = c == '['
		case c == ',' && !inBrackets:
			patterns = append(patterns, string(l[start:i]))
			start = i + 1
		}
	}
	return append(patterns, string(l[start:]))
}
