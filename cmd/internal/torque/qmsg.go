package torque

import (
	"context"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
)

func qmsg() cli.Command {
	return cli.Command{Name: "qmsg", Usage: "[-E] [-O] MESSAGE JOB...", Run: runQmsg,
		Help: `Add a line to the output of running jobs.

  qmsg 'the scratch disk was full from 14:00 to 14:20' 41 42
  qmsg -O 'input corrected' 41`}
}

func runQmsg(ctx context.Context, c *cli.Call) error {
	var m api.Message
	c.Flags.BoolVarP(&m.Stderr, "error", "E", false, "write to standard error, which is the default")
	c.Flags.BoolVarP(&m.Stdout, "output", "O", false, "write to standard output")
	s, err := open(c, 2)
	if err != nil {
		return err
	}
	m.Text = s.operands[0]
	return s.eachJob(ctx, s.operands[1:], func(id string) error { return s.client.Message(ctx, id, m) })
}
