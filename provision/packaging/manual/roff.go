package main

import (
	"fmt"
	"strings"
)

// plain keeps roff from reading text as a request, and from setting quotes and dashes that a shell would not take.
func plain(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`).Replace(text) + "\n"
}

func (h help) roff(version string) string {
	var page strings.Builder
	section := func(title, body string) {
		if body != "" {
			fmt.Fprintf(&page, ".SH %s\n%s", title, body)
		}
	}
	fmt.Fprintf(&page, ".TH %s 1 \"\" \"Torsion %s\" \"Torsion Manual\"\n.nh\n.ad l\n", strings.ToUpper(h.name), version)
	section("NAME", plain(h.name+" - "+h.summary))
	section("SYNOPSIS", paragraphs(strings.Split(strings.Join(h.usage, "\n\n"), "\n")))
	section("DESCRIPTION", paragraphs(h.description))
	section("COMMANDS", list(h.commands))
	section("OPTIONS", list(h.options))
	section("EXAMPLES", paragraphs(h.examples))
	if h.related != nil {
		section("SEE ALSO", plain(strings.Join(h.related, "(1), ")+"(1)"))
	}
	return page.String()
}

// paragraphs fills text, but keeps indented lines as they are.
func paragraphs(lines []string) (body string) {
	gap := ""
	for _, line := range lines {
		switch {
		case line == "" && body != "":
			gap = ".PP\n"
		case strings.HasPrefix(line, " "):
			body, gap = body+gap+".nf\n"+plain(line)+".fi\n", ""
		case line != "":
			body, gap = body+gap+plain(line), ""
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
