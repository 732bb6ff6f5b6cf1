package steps

import (
	"strconv"
	"strings"
)

// Route is where one of the tasks' streams goes. The zero value joins every task's to srun's own.
type Route struct {
	// Only, if set, is the one rank that has the stream. The others have /dev/null; with -1, all do.
	Only *int
	// File is a pattern. srun opens it, unless it is OnNodes: it then differs between tasks or nodes.
	File    string
	OnNodes bool
}

// ParseRoute reads --input, --output or --error: all, none, a rank or a pattern.
func ParseRoute(text string) Route {
	rank, err := strconv.ParseUint(text, 10, 31)
	switch {
	case text == "" || text == "-" || strings.EqualFold(text, "all"):
		return Route{}
	case strings.EqualFold(text, "none"):
		return Route{Only: new(-1)}
	case err == nil:
		return Route{Only: new(int(rank))}
	}
	return Route{File: text, OnNodes: namesTaskOrNode(text)}
}

// Has reports whether a rank has the stream.
func (r Route) Has(rank int) bool { return r.Only == nil || *r.Only == rank }

func namesTaskOrNode(pattern string) bool {
	if strings.Contains(pattern, `\`) {
		return false
	}
	for {
		_, after, found := strings.Cut(pattern, "%")
		rest := strings.TrimLeft(after, "0123456789")
		if !found || rest == "" {
			return false
		}
		if strings.ContainsRune("tnN", rune(rest[0])) {
			return true
		}
		pattern = rest[1:]
	}
}
