package torque

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

func qdel() cli.Command {
	return cli.Command{Name: "qdel", Usage: "[options] JOB...|all", Run: runQdel,
		Help: `Delete jobs. A running job gets TERM, and KILL after the kill delay.

  qdel 41 42
  qdel -t 5-9 '43[]'     some elements of an array
  qdel all               every job that you may delete`}
}

func runQdel(ctx context.Context, c *cli.Call) error {
	var d api.Deletion
	declareIndices(c, &d.Indices)
	c.Flags.FuncP("delay", "W", "`SECONDS` between TERM and KILL", func(text string) error {
		delay, err := resource.ParseDuration(text)
		d.Grace = &delay
		return err
	})
	c.Flags.StringVarP(&d.Message, "message", "m", "", "`TEXT` for the job's record and its owner's mail")
	c.Flags.BoolVarP(&d.Purge, "purge", "p", false, "complete the job without waiting for its nodes (operators only)")
	c.Flags.BoolP("async", "a", false, "return before the job has gone, as qdel always does")
	var patience *time.Duration
	c.Flags.FuncP("retry", "b", "keep trying an absent server for `SECONDS`; if negative, for ever", func(text string) error {
		seconds, err := request.ParsePatience(text)
		patience = &seconds
		return err
	})
	clean := c.Flags.BoolP("clean", "c", false, "with no JOB and no effect: finished jobs leave qstat by themselves")
	s, err := open(c, 0)
	switch {
	case err != nil:
		return err
	case *clean && len(s.operands) > 0:
		return c.Misuse("-c takes no job: finished jobs leave qstat by themselves")
	case !*clean && len(s.operands) == 0:
		return c.Misuse("an operand is missing")
	case patience != nil:
		s.client.Patience = *patience
	}
	return s.each(s.operands, func(id string) error {
		if strings.EqualFold(id, api.AllJobs) {
			return s.client.Delete(ctx, api.AllJobs, d)
		}
		if err := s.checkID(id); err != nil {
			return err
		}
		err := s.client.Delete(ctx, id, d)
		if refused(err, api.UnknownJob) {
			return c.Failf(api.Errorf(api.UnknownJob, "").ExitStatus(), "nonexistent job id: %s", request.Printable(id))
		}
		return s.aboutJob(ctx, id, err)
	})
}

func declareIndices(c *cli.Call, indices *idset.Set) {
	c.Flags.FuncP("array", "t", "only these `INDICES` of an array", func(text string) (err error) {
		// An unset shell variable must not widen the request to the whole array.
		*indices, err = idset.Parse(text)
		if err == nil && indices.IsZero() {
			return errors.New("it names no index")
		}
		return err
	})
}
