package main

import (
	"regexp"
	"strings"
)

// help is the parts of what a command prints for --help.
type help struct {
	name, summary                string
	usage, description, examples []string
	options, commands            []entry
	related                      []string
}

type entry struct{ term, text string }

var (
	optionLine  = regexp.MustCompile(`^ {2,6}((?:-\w, )?--\S+(?: \S+)*) {3,}(.*)`)
	commandLine = regexp.MustCompile(`^  (\S+) +(.*)`)
	sentenceEnd = regexp.MustCompile(`[.:](\s|$)|\n\n`)
)

// parseHelp reads both layouts: cobra's, which has headings, and torsion-node's, which begins with its usage.
func parseHelp(name, text string) help {
	h, heading := help{name: name}, ""
	for line := range strings.SplitSeq(text, "\n") {
		usage, isUsage := strings.CutPrefix(line, "usage: ")
		option, command := optionLine.FindStringSubmatch(line), commandLine.FindStringSubmatch(line)
		switch {
		case line == "Usage:" || line == "Examples:" || line == "Available Commands:" || strings.HasSuffix(line, "Flags:"):
			heading = line
		case isUsage:
			h.usage = append(h.usage, usage)
		case option != nil:
			h.options = append(h.options, entry{option[1], option[2]})
		case heading == "":
			h.description = append(h.description, line)
		case heading == "Examples:":
			h.examples = append(h.examples, line)
		case heading == "Usage:" && line != "":
			h.usage = append(h.usage, strings.TrimSpace(line))
		case heading == "Available Commands:" && command != nil:
			h.commands = append(h.commands, entry{command[1], command[2]})
		}
	}
	h.summary = strings.Join(strings.Fields(sentenceEnd.Split(strings.TrimSpace(strings.Join(h.description, "\n")), 2)[0]), " ")
	return h
}
