package request

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// foreignDirective needs an option after the prefix, unlike the comments "#$Id$" and "#$ make".
var foreignDirective = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(#BSUB|#\$|#SBATCH)\s*--?[A-Za-z]`) })

var whyUnread = map[string]string{
	"#BSUB":   "#BSUB lines are for LSF, and are not read",
	"#$":      "#$ lines are for Grid Engine, and are not read",
	"#SBATCH": "#SBATCH lines are read only if they are not indented, have plain dashes and come before any command",
}

// FindForeign describes the first directive of another scheduler above the first command, or returns "".
// It passes over those with one of the prefixes.
func FindForeign(name, script string, own ...string) string {
	for lines := (lineReader{rest: script}); lines.rest != ""; {
		line := lines.next()
		if isCommand(line) {
			break
		}
		match := foreignDirective().FindStringSubmatch(strings.Map(plainDash, line))
		if match != nil && !slices.Contains(own, match[1]) {
			return fmt.Sprintf("%s:%d: %s", Printable(name), lines.number, whyUnread[match[1]])
		}
	}
	return ""
}

// CheckForeign refuses a script that has only another scheduler's directives, because it would run on one processor whatever
// they ask for. Call it after ApplyDirectives, with the settings of the command line, unless the script runs as under Slurm.
func (r *Request) CheckForeign(name, script, prefix string, settings []Setting) error {
	if r.hasDirectives || prefix == "" {
		return nil
	}
	own := []string{prefix}
	if _, named := Last(settings, "C"); named { // that turns Slurm's lines off
		own = append(own, "#SBATCH")
	}
	found := FindForeign(name, script, own...)
	if found == "" {
		return nil
	}
	_, resources := Last(settings, "l")
	_, wholeNodes := Last(settings, "n")
	if resources || wholeNodes {
		r.Advise("%s", found)
		return nil
	}
	return &Misuse{1, "another scheduler's script", fmt.Sprintf("%s: write them as %s lines, or ask for resources with -l", found, Printable(prefix))}
}

// HasDirectives reports whether ApplyDirectives has found any.
func (r *Request) HasDirectives() bool { return r.hasDirectives }
