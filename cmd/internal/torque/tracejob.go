package torque

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func tracejob() cli.Command {
	return cli.Command{Name: "tracejob", Usage: "[options] JOB...", Run: runTracejob,
		Help: `Tell a job's story in order, as seen by the server (S), the scheduler (L) and the
nodes (M). It works on any host, and also after the job has left qstat.

  tracejob 41
  tracejob '42[7]'`}
}

func runTracejob(ctx context.Context, c *cli.Call) error {
	filter := declareEventFilter(c)
	c.Flags.UintP("days", "n", 0, "`DAYS` to search, with no effect: the whole history is always searched")
	c.Flags.StringP("path", "p", "", "the `FOLDER` of TORQUE's logs, with no effect: the server is asked")
	c.Flags.UintP("width", "w", 0, "the terminal's `COLUMNS`, with no effect: lines are never broken")
	c.Flags.BoolP("verbose", "v", false, "print every error, as tracejob does without -q")
	quiet := c.Flags.BoolP("quiet", "q", false, "print no error messages")
	s, err := open(c, 1)
	if err != nil {
		return err
	}
	if *quiet {
		c.Stderr = io.Discard
	}
	return s.eachJob(ctx, s.operands, func(id string) error {
		l, err := s.client.Jobs(ctx, api.JobQuery{ID: id, Events: true, History: true})
		for _, j := range l.Jobs {
			fmt.Fprintf(c.Stdout, "\nJob: %s\n\n", j.ID.On(l.Server))
			slices.SortStableFunc(j.Events, func(a, b job.Event) int { return a.Time.Compare(b.Time) })
			for _, e := range j.Events {
				if !filter.hides(&e) {
					fmt.Fprintf(c.Stdout, "%s %s    %s\n", e.Time.Local().Format("01/02/2006 15:04:05.000"), e.Source, request.Printable(e.Text))
				}
			}
		}
		return err
	})
}
