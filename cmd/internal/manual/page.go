//go:build linux

package manual

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
)

// page is what the manual says of a command.
type page struct {
	name, summary         string
	usage                 []string
	description, examples string
	options               []option
	commands              []entry
	related               []string
}

type entry struct{ term, text string }

// option is a flag. Its value is the name of what it takes, if anything.
type option struct{ short, long, value, text string }

// names are the ways to write the option.
func (o option) names() []string {
	if o.short == "" {
		return []string{"--" + o.long}
	}
	return []string{"-" + o.short, "--" + o.long}
}

func optionsOf(flags *pflag.FlagSet) []option {
	var options []option
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		value, text := pflag.UnquoteUsage(f)
		options = append(options, option{short: f.Shorthand, long: f.Name, value: value, text: text + defaultOf(f)})
	})
	return options
}

func defaultOf(f *pflag.Flag) string {
	switch {
	case slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue):
		return ""
	case f.Value.Type() == "string":
		return fmt.Sprintf(" (default %q)", f.DefValue)
	}
	return " (default " + f.DefValue + ")"
}

var sentenceEnd = regexp.MustCompile(`[.:](\s|$)|\n\n`)

// nodePage is that of a command that torsion-node answers to. Its summary is the first sentence of the help.
func nodePage(c cli.Command) (page, error) {
	flags, err := c.DeclaredFlags()
	if err != nil {
		return page{}, err
	}
	sentence := sentenceEnd.Split(c.Help, 2)[0]
	return page{
		name:        c.Name,
		summary:     strings.Join(strings.Fields(sentence), " "),
		usage:       []string{strings.TrimSpace(c.Name + " " + c.Usage)},
		description: c.Help,
		options:     optionsOf(flags),
		related:     []string{"torsion-node", "torsion"},
	}, nil
}

// torsionPages are those of a command of torsion and of all below it.
func torsionPages(c *cobra.Command) []page {
	c.InitDefaultHelpFlag()
	c.InitDefaultVersionFlag()
	p := page{
		name:        pageName(c),
		summary:     c.Short,
		description: cmp.Or(c.Long, c.Short),
		examples:    c.Example,
		options:     slices.Concat(optionsOf(c.LocalFlags()), optionsOf(c.InheritedFlags())),
	}
	if c.Runnable() {
		p.usage = append(p.usage, c.UseLine())
	}
	if c.HasAvailableSubCommands() {
		p.usage = append(p.usage, c.CommandPath()+" [command]")
	}
	if c.HasParent() {
		p.related = []string{"torsion"}
	}
	var pages []page
	for _, sub := range c.Commands() {
		if !sub.IsAvailableCommand() {
			continue
		}
		p.commands = append(p.commands, entry{sub.Name(), sub.Short})
		if sub.Name() != "completion" { // cobra's own
			p.related = append(p.related, pageName(sub))
			pages = append(pages, torsionPages(sub)...)
		}
	}
	return append(pages, p)
}

func pageName(c *cobra.Command) string { return strings.ReplaceAll(c.CommandPath(), " ", "-") }
