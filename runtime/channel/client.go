package channel

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// Client is the user's end of a channel.
type Client struct {
	Dial           func(context.Context) (net.Conn, error)
	Stdout, Stderr io.Writer
	// Started, if set, is called when the terminal is ready.
	Started func()
}

// Run carries the channel until the far process exits, and returns its status. It dials
// again after any break, for as long as it takes, until the server refuses for good.
func (cl Client) Run(ctx context.Context, c *Channel) (status int, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	context.AfterFunc(ctx, c.Close)
	go func() { cancel(cl.keepConnected(ctx, c)) }()
	for {
		f, ok := c.Receive()
		switch {
		case !ok:
			return 0, context.Cause(ctx)
		case f.Kind == Stdout:
			_, err = cl.Stdout.Write(f.Data)
		case f.Kind == Stderr:
			_, err = cl.Stderr.Write(f.Data)
		case f.Kind == Started && cl.Started != nil:
			cl.Started()
		case f.Kind == Exit && len(f.Data) == 1:
			// The far end waits to hear that its last frame has arrived.
			c.lockWhen(func() bool { return c.conn == nil || c.told == c.inbox.first })
			c.unlock()
			return int(f.Data[0]), nil
		}
		if err != nil {
			return 0, err
		}
	}
}

func (cl Client) keepConnected(ctx context.Context, c *Channel) error {
	for ctx.Err() == nil {
		conn, err := cl.Dial(ctx)
		var refusal *api.Error
		if err == nil {
			c.Carry(conn)
		} else if errors.As(err, &refusal) && refusal.Code != api.Unreachable && refusal.Code != api.Busy {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
	return ctx.Err()
}

// Pour sends all that r yields, and returns the error that ended it.
func (c *Channel) Pour(kind Kind, r io.Reader) error {
	buffer := make([]byte, sendData)
	for {
		n, err := r.Read(buffer)
		if n > 0 {
			if err := c.Send(kind, buffer[:n]); err != nil {
				return err
			}
		}
		if err != nil {
			return err
		}
	}
}
