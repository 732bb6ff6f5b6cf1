package torque

import (
	"context"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func qhold() cli.Command {
	return cli.Command{Name: "qhold", Usage: "[-h HOLDS] [-t INDICES] JOB...", Run: changeHolds((*api.Client).Hold),
		Help: `Keep jobs from starting. A running job keeps running, and is held if it is requeued.

  qhold 41
  qhold -t 50-100 '42[]'`}
}

func qrls() cli.Command {
	return cli.Command{Name: "qrls", Usage: "[-h HOLDS] [-t INDICES] JOB...", Run: changeHolds((*api.Client).Release),
		Help: `Lift holds. A job that waits for another keeps waiting.

  qrls 41
  qrls -h s 41`}
}

func changeHolds(change func(*api.Client, context.Context, string, api.HoldChange) error) func(context.Context, *cli.Call) error {
	return func(ctx context.Context, c *cli.Call) error {
		h := api.HoldChange{Holds: job.UserHold}
		c.Flags.FuncP("holds", "h", "the `HOLDS`: u user (the default); for operators also o other, s system, b batch, d defer", func(text string) (err error) {
			h.Holds, err = job.ParseHolds(text)
			return err
		})
		declareIndices(c, &h.Indices)
		s, err := open(c, 1)
		if err != nil {
			return err
		}
		return s.eachJob(ctx, s.operands, func(id string) error { return change(s.client, ctx, id, h) })
	}
}
