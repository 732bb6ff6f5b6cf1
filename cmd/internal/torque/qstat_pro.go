package torque

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/attribute"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/view"
	"github.com/torsion-hpc/torsion/runtime/release"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// proOptions are the options of qstat that only PBS Pro has.
type proOptions struct {
	proJSON, finished, unbroken bool
}

func (o *proOptions) declareProOptions(c *cli.Call) {
	c.Flags.FuncP("format", "F", "`json`: with -f, PBS Pro's JSON; -x then finds a job that has left qstat", func(format string) error {
		o.proJSON = strings.EqualFold(format, "json")
		if !o.proJSON {
			return errors.New("only json is supported")
		}
		return nil
	})
	c.Flags.BoolVarP(&o.finished, "finished", "H", false, "only finished jobs; one that is named may have left qstat")
	c.Flags.BoolVarP(&o.unbroken, "unbroken", "w", false, "with -f: do not break lines")
}

// proDocument writes PBS Pro's JSON one object at a time, so that a million need no memory.
type proDocument struct {
	out     io.Writer
	kind    string
	objects int
}

func (d *proDocument) begin(server string) {
	fmt.Fprintf(d.out, "{\n    \"timestamp\":%d,\n    \"pbs_version\":%q,\n    \"pbs_server\":%q,\n    %q:{", time.Now().Unix(), release.Torque, server, d.kind)
}

func (d *proDocument) add(server, name string, attributes view.Attributes) {
	const indent = "        "
	if d.objects == 0 {
		d.begin(server)
	} else {
		fmt.Fprint(d.out, ",")
	}
	d.objects++
	fmt.Fprintf(d.out, "\n%s%q:%s", indent, name, attributes.ProJSON(indent))
}

// showProJSON is qstat -f -F json.
func (q *qstatCall) showProJSON(ctx context.Context) error {
	if !q.full || q.json || q.limits {
		return q.Misuse("-F json needs -f, and excludes -q and --json")
	}
	d := &proDocument{out: q.Stdout}
	var err error
	if q.queues || q.summary {
		err = q.addCluster(ctx, d)
	} else {
		err = q.addJobs(ctx, d)
	}
	// A poller must not take the document of a server that went away for the whole list.
	if refused(err, api.Unreachable) {
		return err
	}
	if d.objects == 0 {
		identity, failure := q.client.Identity(ctx)
		if failure != nil {
			return failure
		}
		d.begin(identity.Server)
	}
	fmt.Fprint(q.Stdout, "\n    }\n}\n")
	return err
}

func (q *qstatCall) addJobs(ctx context.Context, d *proDocument) error {
	d.kind = "Jobs"
	if q.executionOnly {
		routing, err := q.routingQueues(ctx)
		if err != nil {
			return err
		}
		q.routing = routing
	}
	operands := q.operands
	if len(operands) == 0 {
		operands = []string{""}
	}
	return q.each(operands, func(operand string) error {
		query, err := q.query(ctx, operand)
		if err != nil {
			return err
		}
		query.History = query.History || q.xml && query.ID != "" // beside -F, -x is PBS Pro's
		err = q.client.EachJob(ctx, query, func(l api.Listed[api.Job]) {
			if !q.routing[l.Job.Queue] {
				d.add(l.Server, l.Job.ID.On(l.Server), view.ProJob(l.Job, l.Server, l.Now))
			}
		})
		return q.explain(ctx, query, err)
	})
}

func (q *qstatCall) addCluster(ctx context.Context, d *proDocument) error {
	d.kind = "Queue"
	cluster, err := q.client.Cluster(ctx)
	if err != nil {
		return err
	}
	if q.summary {
		d.kind = "Server"
		d.add(cluster.Name, cluster.Name, settingsOf(attribute.OfServer(cluster, spec.Mail{})))
		return q.each(q.operands, func(name string) error { return q.checkServer(ctx, name) })
	}
	queues, err := q.selectQueues(ctx, cluster.Queues)
	for _, queue := range queues {
		d.add(cluster.Name, queue.Name, settingsOf(attribute.OfQueue(cluster, queue)))
	}
	return err
}
