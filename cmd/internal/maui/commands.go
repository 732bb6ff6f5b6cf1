// Package maui holds Maui's commands.
package maui

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
)

// Commands lists them.
func Commands() []cli.Command {
	return []cli.Command{
		showq(), checkjob(), checknode(), showres(), setres(), releaseres(), showstart(), showbf(), showstats(),
		sethold(), releasehold(), canceljob(), runjob(), setspri(), schedctl(), diagnose(), mdiag(), mjobctl(),
	}
}

// session is one run of a command.
type session struct {
	*cli.Call
	ctx      context.Context
	client   *api.Client
	operands []string
	json     bool
}

// anyNumber is no bound on the operands.
const anyNumber = 1 << 30

// command reports a failure as Maui does, but always on stderr and with status 1.
func command(name, usage, help string, run func(*session) error) cli.Command {
	return cli.Command{Name: name, Usage: usage, Help: help, Run: func(ctx context.Context, c *cli.Call) error {
		err := run(&session{Call: c, ctx: ctx})
		if exit := new(cli.Exit); err == nil || errors.As(err, &exit) {
			return err
		}
		return &cli.Exit{Status: 1, Message: fmt.Sprintf("ERROR:    '%s' failed\nERROR:  %s", name, strings.ReplaceAll(cause(err), "\n", "\nERROR:  "))}
	}}
}

// cause leaves out TORQUE's words for the kind of error.
func cause(err error) string {
	if refusal := new(api.Error); errors.As(err, &refusal) && refusal.Cause != "" && refusal.Code != api.Unreachable {
		return refusal.Cause
	}
	return err.Error()
}

// open reads the command line, which must have from least to most operands.
func (s *session) open(least, most int) (err error) {
	switch s.operands, err = s.Parse(); {
	case err != nil:
		return err
	case len(s.operands) < least:
		return s.Misuse("an operand is missing")
	case len(s.operands) > most:
		return s.Misuse("unexpected operand %.80q", s.operands[most])
	}
	s.client, err = api.FromEnvironment()
	return err
}

// openReport is open for a command that has --json.
func (s *session) openReport(least, most int) error {
	s.Flags.BoolVar(&s.json, "json", false, "print JSON")
	return s.open(least, most)
}

func (s *session) flag(letter, name, help string) *bool {
	return s.Flags.BoolP(name, letter, false, help)
}

func (s *session) printf(format string, args ...any) { fmt.Fprintf(s.Stdout, format, args...) }

// report prints a value as JSON or as text.
func report[T any](s *session, value T, text func()) error {
	if s.json {
		return cli.PrintJSON(s.Stdout, value)
	}
	text()
	return nil
}

// aboutJob puts an error in Maui's words, with the job's id.
func aboutJob(id string, err error) error {
	refusal := new(api.Error)
	switch {
	case !errors.As(err, &refusal) || refusal.Code == api.Unreachable:
		return err
	case refusal.Code == api.UnknownJob:
		return fmt.Errorf("cannot locate job '%s'", id)
	case refusal.Code == api.CannotRun:
		return fmt.Errorf("job cannot run  (%s)", refusal.Cause)
	}
	return fmt.Errorf("job '%s': %s", id, cause(err))
}

// eachJob carries on after a failure, and reports them all.
func eachJob(ids []string, act func(id string) error) error {
	var failures []error
	for _, id := range ids {
		failures = append(failures, aboutJob(id, act(id)))
	}
	return errors.Join(failures...)
}
