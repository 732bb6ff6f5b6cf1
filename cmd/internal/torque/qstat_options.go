package torque

import (
	"context"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/view"
)

// declareRareOptions adds those of TORQUE's that few people type.
func (q *qstatCall) declareRareOptions(c *cli.Call) {
	unit := func(u view.Unit) func(string) error {
		return func(string) error {
			q.Unit = u
			q.all = true
			return nil
		}
	}
	c.Flags.BoolFuncP("gigabytes", "G", "the wide layout or -q, with memory in gigabytes", unit(view.Gigabytes))
	c.Flags.BoolFuncP("megawords", "M", "the same in megawords of 8 bytes", unit(view.Megawords))
	c.Flags.BoolP("long-ids", "l", false, "show ids in full, as qstat always does")
	c.Refuse("R", "there are no disk reservations; -a is the same layout without them")
	c.Refuse("W", "there are no formats of a site's own; use --json")
	c.Refuse("C", "there is no condensed form; -f shows all attributes")
	c.Refuse("E", "the server has no extensions")
	c.Refuse("p", "there is no column of progress; -a shows the time used and the limit")
}

// routingQueues are those whose jobs -e leaves out.
func (s *session) routingQueues(ctx context.Context) (map[string]bool, error) {
	cluster, err := s.client.Cluster(ctx)
	routing := map[string]bool{}
	for _, queue := range cluster.Queues {
		routing[queue.Name] = queue.Routes()
	}
	return routing, err
}
