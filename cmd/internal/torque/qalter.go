package torque

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

func qalter() cli.Command {
	return cli.Command{Name: "qalter", Usage: "OPTIONS JOB...", Run: runQalter,
		Help: `Change jobs. A running job keeps its nodes; its owner may lower its walltime, and
an operator raise it.

  qalter -l walltime=2:00:00 41
  qalter -t %10 '42[]'                 let ten elements run at once
  qalter -W depend=afterok:40 41       add a dependency`}
}

func runQalter(ctx context.Context, c *cli.Call) error {
	settings := request.DeclareAlter(c.Flags)
	c.Flags.BoolP("quick", "q", false, "with no effect: a change is always quick")
	if err := takeExclusiveValue(c); err != nil {
		return err
	}
	s, err := open(c, 1)
	if err != nil {
		return err
	}
	if len(*settings) == 0 {
		return c.Misuse("no option says what to change")
	}
	a, err := s.alteration(ctx, *settings)
	if r, ok := errors.AsType[*request.Refusal](err); ok {
		return c.Failf(r.ExitStatus(), "%v %s", r, s.fullID(ctx, s.operands[0]))
	} else if err != nil {
		return s.misuse(err)
	}
	fixed := a.Resources // what a running job cannot change
	fixed.Walltime = 0
	return s.eachJob(ctx, s.operands, func(id string) error {
		err := s.client.Alter(ctx, id, a)
		// The cause is then the resource, which TORQUE names without "MSG=".
		if r, ok := errors.AsType[*api.Error](err); ok && r.Code == api.JobRunning && fixed != (resource.List{}) {
			return c.Failf(r.ExitStatus(), "%v  %s %s", r.Code, r.Cause, s.fullID(ctx, id))
		}
		return err
	})
}

// takeExclusiveValue removes the y that TORQUE's qalter, unlike its qsub, wants after -n.
func takeExclusiveValue(c *cli.Call) error {
	i := slices.IndexFunc(c.Args, func(word string) bool { return word == "-n" || word == "-ny" || word == "-nn" })
	if i < 0 {
		return nil
	}
	end := i + 1
	if c.Args[i] == "-n" && end < len(c.Args) {
		end++
	}
	switch strings.Join(c.Args[i:end], "") {
	case "-ny":
		c.Args = slices.Replace(c.Args, i, end, "-n")
	case "-nn":
		return c.Misuse("-n n is not supported: a job that has asked for whole nodes keeps them")
	}
	return nil
}

func (s *session) alteration(ctx context.Context, settings []request.Setting) (a api.Alteration, err error) {
	identity, err := s.client.Identity(ctx)
	if err != nil {
		return a, err
	}
	s.server = identity.Server
	r := s.newRequest(ctx, identity)
	if err := r.Apply(settings); err != nil {
		return a, err
	}
	if r.Block {
		return a, s.Misuse("-W block is an option of qsub")
	}
	cwd, err := os.Getwd()
	if err != nil {
		return a, err
	}
	err = r.Locate(cwd)
	return api.Alteration{Options: r.Options, Holds: r.Holds, Depends: r.Depends, Indices: r.Indices, SlotLimit: r.SlotLimit}, err
}
