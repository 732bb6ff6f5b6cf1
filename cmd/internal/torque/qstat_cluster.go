package torque

import (
	"context"
	"errors"
	"slices"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/attribute"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/view"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// showCluster is qstat -q, -Q and -B.
func (q *qstatCall) showCluster(ctx context.Context) error {
	cluster, err := q.client.Cluster(ctx)
	if err != nil {
		return err
	}
	q.server = cluster.Name
	if q.summary {
		return q.showServer(ctx, cluster)
	}
	queues, err := q.selectQueues(ctx, cluster.Queues)
	switch {
	case err != nil && len(queues) == 0:
	case q.json:
		return errors.Join(err, cli.PrintJSON(q.Stdout, queues))
	case q.limits:
		view.QueueLimits(q.Stdout, cluster.Name, queues, q.Unit)
	case q.full:
		for _, queue := range queues {
			q.writeSettings("Queue: "+queue.Name, attribute.OfQueue(cluster, queue))
		}
	default:
		view.Queues(q.Stdout, queues)
	}
	return err
}

func (q *qstatCall) showServer(ctx context.Context, cluster api.Cluster) error {
	if err := q.each(q.operands, func(name string) error { return q.checkServer(ctx, name) }); err != nil {
		return err
	}
	if q.json {
		return cli.PrintJSON(q.Stdout, cluster)
	}
	if q.full {
		q.writeSettings("Server: "+cluster.Name, attribute.OfServer(cluster, spec.Mail{}))
	} else {
		view.Server(q.Stdout, cluster)
	}
	return nil
}

func (q *qstatCall) writeSettings(heading string, values []attribute.Value) {
	settingsOf(values).WriteFull(q.Stdout, heading, !q.OneLine)
}

func settingsOf(values []attribute.Value) view.Attributes {
	attributes := make(view.Attributes, len(values))
	for i, v := range values {
		attributes[i] = view.Attribute{Name: v.Name, Value: v.Text()}
	}
	return attributes
}

func (q *qstatCall) selectQueues(ctx context.Context, all []api.Queue) ([]api.Queue, error) {
	selected := []api.Queue{}
	if len(q.operands) == 0 {
		selected = append(selected, all...)
	}
	err := q.each(q.operands, func(destination string) error {
		name, err := q.queueOf(ctx, destination)
		switch i := slices.IndexFunc(all, func(queue api.Queue) bool { return queue.Name == name }); {
		case err != nil:
			return err
		case name == "":
			selected = append(selected, all...)
		case i < 0:
			return q.unknownQueue(name)
		default:
			selected = append(selected, all[i])
		}
		return nil
	})
	return slices.DeleteFunc(selected, func(queue api.Queue) bool { return q.executionOnly && queue.Routes() }), err
}
