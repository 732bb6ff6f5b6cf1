package request

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// foreignDirective needs an option after the prefix, unlike the comments "#$Id$" and "#$ make".
var foreignDirective = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(#BSUB|#\$)\s*--?[A-Za-z]`) })

var schedulers = map[string]string{"#BSUB": "LSF", "#$": "Grid Engine"}

// CheckForeign refuses a script that has only another scheduler's directives, because it would run on one
// processor whatever they ask for. Call it after ApplyDirectives, with the settings of the command line.
func (r *Request) CheckForeign(name, script, prefix string, settings []Setting) error {
	if r.hasDirectives || prefix == "" {
		return nil
	}
	for lines := (lineReader{rest: script}); lines.rest != ""; {
		line := lines.next()
		if isCommand(line) {
			return nil
		}
		match := foreignDirective().FindStringSubmatch(strings.Map(plainDash, line))
		if match == nil || match[1] == prefix {
			continue
		}
		found := fmt.Sprintf("%s:%d: %s lines are for %s, and qsub does not read them", Printable(name), lines.number, match[1], schedulers[match[1]])
		_, resources := Last(settings, "l")
		_, wholeNodes := Last(settings, "n")
		if resources || wholeNodes {
			r.Advise("%s", found)
			return nil
		}
		return &Misuse{1, "another scheduler's script", fmt.Sprintf("%s: write them as %s lines, or ask for resources with -l", found, Printable(prefix))}
	}
	return nil
}

// HasDirectives reports whether ApplyDirectives has found any.
func (r *Request) HasDirectives() bool { return r.hasDirectives }
