package srun

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/node/channel"
	"github.com/torsion-hpc/torsion/runtime/node/step"
)

// maxOrders is more than can be due to a node, but for signals and changes of size.
const maxOrders = 32

// node is srun's end of the channel to one stepper.
type node struct {
	orders chan step.Order
	// cpu is its part of the step's CPU time.
	cpu time.Duration
	// host is empty unless the node has tasks.
	host string
	// reads is set while it has tasks that read srun's input, and behind while it has yet to take some.
	reads, behind bool
	// done says that its tasks have ended, closed that its channel has, and awaited that srun waits for that.
	done, closed, awaited bool
}

// event is a node's report or else the end of its channel.
type event struct {
	*node
	report step.Report
	ended  bool
	// err is why the channel has ended, unless the stepper has left in good order.
	err error
}

func (n *node) send(o step.Order) {
	if !n.closed {
		n.orders <- o
	}
}

// offer drops the order if the node is far behind.
func (n *node) offer(o step.Order) {
	if len(n.orders) < maxOrders/2 {
		n.send(o)
	}
}

// connect opens the channel to a part of the job. Its output is written at once, and the rest becomes events.
func (r *run) connect(ctx context.Context, part int) *node {
	n := &node{orders: make(chan step.Order, maxOrders)}
	call := api.StepCall{ID: r.id, Attempt: r.job.attempt, Cookie: r.job.cookie, Part: part, Variables: r.variables}
	// The first node has a connection of its own, since it is often the only one.
	client := r.client
	if part > 0 {
		client = r.shared
	}
	ch := channel.New()
	go func() {
		sender := step.NewSender[step.Order](ch)
		for o := range n.orders {
			sender.Send(o)
		}
	}()
	reports, received := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		var reason strings.Builder
		dial := func(ctx context.Context) (net.Conn, error) { return client.Step(ctx, r.job.id, call) }
		status, err := channel.Client{Dial: dial, Stdout: received, Stderr: &reason}.Run(ctx, ch)
		if err == nil && status != 0 {
			first, _, _ := strings.Cut(reason.String(), "\n")
			err = errors.New(cmp.Or(first, "the step was killed there"))
		}
		ended <- err
		received.Close()
	}()
	go func() {
		for report := range step.Receive[step.Report](reports) {
			if report.Stdout != nil || report.Stderr != nil {
				r.output.write(report)
			} else {
				r.events <- event{node: n, report: report}
			}
		}
		reports.Close()
		r.events <- event{node: n, ended: true, err: <-ended}
	}()
	return n
}
