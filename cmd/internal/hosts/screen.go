package hosts

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// colour is an ANSI attribute.
type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
)

// screen prints lines, in colour on a terminal.
type screen struct {
	io.Writer
	coloured bool
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

func newScreen(w io.Writer) screen { return screen{w, isTerminal(w) && os.Getenv("NO_COLOR") == ""} }

// line keeps its indent, and turns any control character in what follows into a space.
func (s screen) line(c colour, format string, args ...any) {
	indent := format[:len(format)-len(strings.TrimLeft(format, " \n"))]
	text := oneLine(fmt.Sprintf(format, args...))
	if s.coloured && c != plain {
		text = "\x1b[" + string(c) + "m" + text + "\x1b[0m"
	}
	fmt.Fprintln(s, indent+text)
}

func count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

// groups gathers the hosts of which the same is to be said, in order of appearance.
type groups struct {
	texts []string
	hosts map[string][]string
}

func (g *groups) add(host, text string) {
	if g.hosts == nil {
		g.hosts = map[string][]string{}
	}
	if g.hosts[text] == nil {
		g.texts = append(g.texts, text)
	}
	g.hosts[text] = append(g.hosts[text], host)
}
