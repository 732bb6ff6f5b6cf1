// Package qmgr holds the commands that edit the configuration in force.
package qmgr

import (
	"context"
	"fmt"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/attribute"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Commands lists them.
func Commands() []cli.Command {
	return []cli.Command{
		{Name: "qmgr", Usage: "[-a] [-e] [-n] [-z] [-c COMMAND] [SERVER]", Help: usage, Run: runQmgr},
		queueSwitch("qenable", "enabled", "True", "Let queues accept jobs."),
		queueSwitch("qdisable", "enabled", "False", "Make queues refuse new jobs. Those that they have still run."),
		queueSwitch("qstart", "started", "True", "Let queues start or route their jobs."),
		queueSwitch("qstop", "started", "False", "Make queues start and route no more jobs. They still accept them."),
	}
}

func queueSwitch(name, setting, value, help string) cli.Command {
	help += "\nFor operators and managers. @SERVER alone is every queue. The change overrides the\nconfiguration's files, as one made with qmgr does.\n\n  " + name + " batch long"
	run := func(ctx context.Context, c *cli.Call) error {
		destinations, err := c.Parse()
		if err != nil {
			return err
		}
		if len(destinations) == 0 {
			return c.Misuse("name a queue")
		}
		s, err := connect(c)
		if err != nil {
			return err
		}
		status := 0
		for _, destination := range destinations {
			if err := s.switchQueues(ctx, destination, attribute.Assignment{Name: setting, Operator: "=", Value: value}); err != nil {
				status = c.Report(fmt.Errorf("%w %s", err, destination))
			}
		}
		return &cli.Exit{Status: status}
	}
	return cli.Command{Name: name, Usage: "QUEUE[@SERVER]...", Help: help, Run: run}
}

func (s *session) switchQueues(ctx context.Context, destination string, as attribute.Assignment) error {
	if strings.TrimSpace(destination) == "" {
		return api.Errorf(api.UnknownQueue, "the name is empty")
	}
	names, err := s.resolve(ctx, attribute.Statement{Verb: attribute.Set, Object: attribute.Queue, Names: []string{destination}})
	if err != nil {
		return err
	}
	var edits []spec.Edit
	for _, name := range names {
		more, err := attribute.Queue.Edits(name, as, nil)
		if err != nil {
			return err
		}
		edits = append(edits, more...)
	}
	_, err = s.client.Edit(ctx, edits...)
	return err
}
