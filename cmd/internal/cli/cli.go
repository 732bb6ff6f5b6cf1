// Package cli is what the commands of torsion-node share: flags, help and exit statuses.
package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/pflag"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/release"
)

// Command is one name that torsion-node answers to.
type Command struct {
	Name string
	// Usage is the operands, such as "[options] JOB...", and Help a sentence and examples.
	Usage, Help string
	// Run declares its flags on c.Flags, calls c.Parse, and does the work.
	Run func(ctx context.Context, c *Call) error
	// Internal commands get no link of their own: they are run as "torsion-node NAME".
	Internal bool
	// Slurm marks a command that is linked only where it is asked for, since it could shadow a real Slurm's.
	Slurm bool
}

// Call is one run of a command.
type Call struct {
	Command
	Args   []string
	Flags  *pflag.FlagSet
	Stdout *bufio.Writer // flushed when the command returns
	Stderr io.Writer
}

// Exit ends a command with a status. Its message, if any, goes to stderr as it stands.
type Exit struct {
	Status  int
	Message string
}

func (e *Exit) Error() string { return e.Message }

// Failf is an Exit whose message begins with the command's name.
func (c *Call) Failf(status int, format string, args ...any) *Exit {
	return &Exit{status, c.Name + ": " + fmt.Sprintf(format, args...)}
}

// Misuse is an Exit with status 2 that ends with the usage line.
func (c *Call) Misuse(format string, args ...any) *Exit {
	return c.Failf(2, "%s\nusage: %s %s  (see --help)", fmt.Sprintf(format, args...), c.Name, c.Usage)
}

// Parse reads the command line and returns the operands. It answers --help and --version with an Exit of 0.
func (c *Call) Parse() ([]string, error) {
	help := c.Flags.Bool("help", false, "show this text")
	version := c.Flags.Bool("version", false, "show the version")
	var absent *absentOption
	switch err := c.Flags.Parse(c.Args); {
	case *help || errors.Is(err, pflag.ErrHelp):
		fmt.Fprintf(c.Stdout, "usage: %s %s\n\n%s\n\n%s", c.Name, c.Usage, c.Help, c.Flags.FlagUsages())
		return nil, &Exit{}
	case errors.As(err, &absent):
		return nil, c.Misuse("%v", absent)
	case err != nil:
		return nil, c.Misuse("%v", err)
	case *version:
		fmt.Fprintf(c.Stdout, "Version: %s\nCommit: Torsion %s\n", release.Torque, release.Version)
		return nil, &Exit{}
	}
	return c.Flags.Args(), nil
}

// PrintJSON is the output of --json.
func PrintJSON[T any](w io.Writer, value T) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	e.SetEscapeHTML(false)
	return e.Encode(value)
}

func (cmd Command) newCall(args []string, stdout io.Writer) *Call {
	flags := pflag.NewFlagSet(cmd.Name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	return &Call{Command: cmd, Args: args, Flags: flags, Stdout: bufio.NewWriterSize(stdout, 64<<10), Stderr: os.Stderr}
}

// DeclaredFlags are the command's. It declares them as it runs, so it is run as far as --help lets it.
func (cmd Command) DeclaredFlags() (*pflag.FlagSet, error) {
	c := cmd.newCall([]string{"--help"}, io.Discard)
	err := cmd.Run(context.Background(), c)
	if c.Report(err) != 0 || !c.Flags.Parsed() {
		return nil, fmt.Errorf("%s does not answer --help", cmd.Name)
	}
	return c.Flags, nil
}

// Main runs the command and returns its exit status: an Exit's own, TORQUE's for a refusal, else 1.
func (cmd Command) Main(args []string) int {
	c := cmd.newCall(args, os.Stdout)
	err := cmd.Run(context.Background(), c)
	if flushErr := c.Stdout.Flush(); err == nil {
		err = flushErr
	}
	return c.Report(err)
}

// Report prints an error, if there is one, and returns the exit status that it calls for.
func (c *Call) Report(err error) int {
	var exit *Exit
	var refusal *api.Error
	switch {
	case err == nil:
		return 0
	case errors.As(err, &exit):
	case errors.As(err, &refusal) && refusal.Code == api.Unreachable:
		exit = c.unreachable(refusal)
	case errors.As(err, &refusal):
		exit = c.Failf(refusal.ExitStatus(), "%v", err)
	default:
		exit = c.Failf(1, "%v", err)
	}
	if exit.Message != "" {
		fmt.Fprintln(c.Stderr, exit.Message)
	}
	return exit.Status
}
