//go:build linux

package manual

import (
	"fmt"
	"strings"
)

// plain keeps roff from reading text as a request, and from setting quotes and dashes that a shell would not take.
func plain(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`).Replace(text) + "\n"
}

func (p page) roff(version string) string {
	var out strings.Builder
	section := func(title, body string) {
		if body != "" {
			fmt.Fprintf(&out, ".SH %s\n%s", title, body)
		}
	}
	fmt.Fprintf(&out, ".TH %s 1 \"\" \"Torsion %s\" \"Torsion Manual\"\n.nh\n.ad l\n", strings.ToUpper(p.name), version)
	section("NAME", plain(p.name+" - "+p.summary))
	section("SYNOPSIS", paragraphs(strings.Join(p.usage, "\n\n")))
	section("DESCRIPTION", paragraphs(p.description))
	section("COMMANDS", list(p.commands))
	var options []entry
	for _, o := range p.options {
		term := strings.Join(o.names(), ", ") + " " + o.value
		options = append(options, entry{strings.TrimSpace(term), o.text})
	}
	section("OPTIONS", list(options))
	section("EXAMPLES", paragraphs(p.examples))
	if p.related != nil {
		section("SEE ALSO", plain(strings.Join(p.related, "(1), ")+"(1)"))
	}
	return out.String()
}

// paragraphs fills text, but keeps indented lines as they are.
func paragraphs(text string) (body string) {
	gap := ""
	for line := range strings.SplitSeq(text, "\n") {
		switch {
		case line == "" && body != "":
			gap = ".PP\n"
		case strings.HasPrefix(line, " "):
			body += gap + ".nf\n" + plain(line) + ".fi\n"
			gap = ""
		case line != "":
			body += gap + plain(line)
			gap = ""
		}
	}
	return body
}

func list(entries []entry) (body string) {
	for _, e := range entries {
		body += ".TP\n.B\n" + plain(e.term) + plain(e.text)
	}
	return body
}
