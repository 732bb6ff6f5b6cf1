// Package call is what Slurm's commands share: reading a command line, help, and the form of their errors.
package call

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
	"github.com/torsion-hpc/torsion/runtime/release"
)

// Version is that of the Slurm whose commands these follow.
const Version = "22.05.8"

// Errorf is an Exit whose lines each begin "NAME: error: ".
func Errorf(c *cli.Call, status int, format string, args ...any) *cli.Exit {
	lines := strings.Split(fmt.Sprintf(format, args...), "\n")
	for i, line := range lines {
		lines[i] = c.Name + ": error: " + cli.Printable(line)
	}
	return &cli.Exit{Status: status, Message: strings.Join(lines, "\n")}
}

// Misuse words an error of getopt as Slurm does. It passes on nil and an Exit.
func Misuse(c *cli.Call, status int, err error) error {
	if _, isExit := errors.AsType[*cli.Exit](err); isExit || err == nil {
		return err
	}
	if _, isSyntax := errors.AsType[getopt.SyntaxError](err); isSyntax {
		return c.Failf(status, "%s\nTry \"%s --help\" for more information", cli.Printable(err.Error()), c.Name)
	}
	return Errorf(c, status, "%v", err)
}

// Parse is Scan, and then sets the options. A mistake ends the command with the status.
func Parse(c *cli.Call, options []getopt.Option, order getopt.Order, status int) (operands []string, err error) {
	uses, operands, err := Scan(c, options, order)
	if err == nil {
		err = getopt.Apply(uses...)
	}
	return operands, Misuse(c, status, err)
}

// Scan splits the command line. It answers --help, --usage and --version with an
// Exit of 0; -h is for help unless the command has another use for it.
func Scan(c *cli.Call, options []getopt.Option, order getopt.Order) (uses []getopt.Use, operands []string, err error) {
	all := append(slices.Clip(options), getopt.Implied("help h", ""), getopt.Implied("usage", ""), getopt.Implied("version V", ""))
	uses, operands, err = getopt.Scan(all, c.Args, order)
	for _, u := range uses {
		switch u.Name() {
		case "help", "usage":
			return nil, nil, help(c, options)
		case "version":
			fmt.Fprintf(c.Stdout, "slurm %s (Torsion %s)\n", Version, release.Version)
			return nil, nil, &cli.Exit{}
		}
	}
	return uses, operands, err
}

// help declares the options as flags, from which the manual pages and completions are made too.
func help(c *cli.Call, options []getopt.Option) error {
	for _, o := range options {
		switch {
		case o.Help == "":
		case o.NeedsValue():
			c.Flags.VarP(placeholder(o.Value), o.Name(), o.Letter(), o.Help)
		default:
			c.Flags.BoolP(o.Name(), o.Letter(), false, o.Help)
		}
	}
	c.Args = []string{"--help"}
	_, err := c.Parse()
	return err
}

// placeholder is a flag's value that only has a name.
type placeholder string

func (placeholder) String() string   { return "" }
func (placeholder) Set(string) error { return nil }
func (p placeholder) Type() string   { return string(p) }
