package channel

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// Client says how a channel reaches its far process, and where the output goes.
type Client struct {
	Dial           func(context.Context) (net.Conn, error)
	Stdout, Stderr io.Writer
	// Started, if set, is called when the far process is there.
	Started func()
	// Ended, if set, is called after the last output, before any reason for the end is printed.
	Ended func()
}

// Run carries the channel until the far process exits, and returns its status. It dials
// again after any break, for as long as it takes, until the server refuses for good.
func (cl Client) Run(ctx context.Context, c *Channel) (status int, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	context.AfterFunc(ctx, c.close)
	go func() { cancel(cl.keepConnected(ctx, c)) }()

	c.lockWhen(func() bool { return c.heard })
	heard := c.heard
	if c.unlock(); heard && cl.Started != nil {
		cl.Started()
	}
	var output [2][]byte
	for c.take(&output) {
		for i, w := range []io.Writer{cl.Stdout, cl.Stderr} {
			if len(output[i]) > 0 && err == nil {
				_, err = w.Write(output[i])
			}
		}
		if err != nil {
			return 0, err
		}
	}
	if cl.Ended != nil {
		cl.Ended()
	}
	exit := c.leave()
	if exit == nil {
		return 0, context.Cause(ctx)
	} else if len(exit.reason) > 0 {
		_, err = cl.Stderr.Write(exit.reason)
	}
	return exit.status, err
}

// take waits for output, and reports whether there is any: if not, the process has exited or the channel is closed.
func (c *Channel) take(output *[2][]byte) bool {
	waiting := func() bool { return len(c.output[0].rest)+len(c.output[1].rest) > 0 }
	c.lockWhen(func() bool { return waiting() || c.exit != nil })
	defer c.unlock()
	some := waiting()
	for i := range c.output {
		s := &c.output[i]
		output[i], *s = s.rest, stream{s.end(), output[i][:0]}
	}
	return some
}

// leave answers the exit, if there has been one, because the far end keeps the status until then.
func (c *Channel) leave() *exit {
	c.mu.Lock()
	exit := c.exit
	c.leaving = exit != nil
	c.unlock()
	c.lockWhen(func() bool { return c.conn == nil || c.saidGoodbye })
	c.unlock()
	return exit
}

func (cl Client) keepConnected(ctx context.Context, c *Channel) error {
	for ctx.Err() == nil {
		conn, err := cl.Dial(ctx)
		var refusal *api.Error
		if err == nil {
			c.carry(conn)
		} else if errors.As(err, &refusal) && refusal.Code != api.Unreachable && refusal.Code != api.Busy {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
	return ctx.Err()
}
