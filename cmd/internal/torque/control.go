package torque

import (
	"context"
	"errors"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// The commands of this file are one call each.

func qrerun() cli.Command {
	return cli.Command{Name: "qrerun", Usage: "JOB...",
		Help: "End running jobs and queue them again under the same id (operators only).\n\n  qrerun 41",
		Run: func(ctx context.Context, c *cli.Call) error {
			c.Flags.BoolP("force", "f", false, "do so even if the job's node is down, as qrerun always does")
			c.Refuse("m", "a rerun carries no message; qmsg adds one to the job's output")
			s, err := open(c, 1)
			if err != nil {
				return err
			}
			return s.eachJob(ctx, s.operands, func(id string) error { return s.client.Rerun(ctx, id) })
		}}
}

func qsig() cli.Command {
	return cli.Command{Name: "qsig", Usage: "[-s SIGNAL] JOB...",
		Help: "Send a signal to the processes of running jobs.\n\n  qsig -s USR1 41\n  qsig -s suspend 41     stop it and free its processors (operators only)",
		Run: func(ctx context.Context, c *cli.Call) error {
			name := c.Flags.StringP("signal", "s", "TERM", "the `SIGNAL`: a name, a number, suspend or resume")
			c.Flags.BoolP("async", "a", false, "return before the signal has arrived, as qsig always does")
			s, err := open(c, 1)
			if err != nil {
				return err
			}
			return s.eachJob(ctx, s.operands, func(id string) error { return s.client.Signal(ctx, id, api.Signal{Name: *name}) })
		}}
}

func qmove() cli.Command {
	return cli.Command{Name: "qmove", Usage: "QUEUE JOB...",
		Help: "Move waiting jobs to another queue, whose defaults and limits then apply.\n\n  qmove long 41",
		Run: func(ctx context.Context, c *cli.Call) error {
			s, err := open(c, 2)
			if err != nil {
				return err
			}
			queue, err := s.queueOf(ctx, s.operands[0])
			if err != nil {
				return err
			}
			if queue == "" && s.operands[0] != "" { // a server alone means its default queue
				cluster, err := s.client.Cluster(ctx)
				if err != nil {
					return err
				}
				queue = cluster.Settings.DefaultQueue
			}
			if queue == "" {
				return c.Misuse("the destination names no queue")
			}
			move := api.Alteration{Options: job.Options{Queue: queue}}
			return s.eachJob(ctx, s.operands[1:], func(id string) error { return s.client.Alter(ctx, id, move) })
		}}
}

func qorder() cli.Command {
	return cli.Command{Name: "qorder", Usage: "JOB JOB",
		Help: "Swap two waiting jobs' places in line, and their queues if these differ.\n\n  qorder 41 45",
		Run: func(ctx context.Context, c *cli.Call) error {
			s, err := open(c, 2)
			if err != nil {
				return err
			}
			if len(s.operands) > 2 {
				return c.Misuse("it takes two jobs")
			}
			if err := s.checkID(s.operands[1]); err != nil {
				return err
			}
			return s.eachJob(ctx, s.operands[:1], func(id string) error { return s.client.Swap(ctx, id, api.Swap{With: s.operands[1]}) })
		}}
}

func qrun() cli.Command {
	return cli.Command{Name: "qrun", Usage: "[-H HOST[+HOST]...] JOB...",
		Help: "Start jobs now, in spite of holds and of the scheduler's policy (operators only).\n\n  qrun -H n2 41",
		Run: func(ctx context.Context, c *cli.Call) error {
			hosts := c.Flags.StringP("hosts", "H", "", "the `NODES` to choose from")
			c.Flags.BoolP("async", "a", false, "return before the script has begun, as qrun always does")
			s, err := open(c, 1)
			if err != nil {
				return exitWith(1, c, err)
			}
			run := api.Run{Hosts: strings.FieldsFunc(*hosts, func(c rune) bool { return c == '+' || c == ',' })}
			return exitWith(2, c, s.eachJob(ctx, s.operands, func(id string) error { return s.client.Run(ctx, id, run) }))
		}}
}

func qterm() cli.Command {
	return cli.Command{Name: "qterm", Usage: "[-t quick] [SERVER]",
		Help: "Stop the server (managers only). Running jobs carry on, and report when it is back.\n\n  qterm",
		Run: func(ctx context.Context, c *cli.Call) error {
			c.Flags.FuncP("type", "t", "`quick`, the only kind: jobs are left running", func(kind string) error {
				if kind != "quick" {
					return errors.New("only quick is supported; to end jobs first, use qrerun or qdel")
				}
				return nil
			})
			s, err := open(c, 0)
			if err != nil {
				return err
			}
			if err := s.each(s.operands, func(name string) error { return s.checkServer(ctx, name) }); err != nil {
				return err
			}
			return s.client.Shutdown(ctx)
		}}
}
