package provision

import (
	"context"
	"errors"
	"fmt"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"github.com/torsion-hpc/torsion/provision/remote"
)

// manager is a host's systemd.
type manager struct {
	*systemd.Conn
	timeout time.Duration // of a job
}

// jobTimeout is longer than a unit may take to stop and start.
const jobTimeout = 2 * time.Minute

// dialSystemd speaks to systemd's own socket, which needs no D-Bus daemon on the host.
func dialSystemd(c *remote.Conn) (manager, error) {
	conn, err := systemd.NewConnection(func() (*dbus.Conn, error) {
		stream, err := c.Start("systemd-stdio-bridge", "--bus-path=unix:path=/run/systemd/private")
		if err != nil {
			return nil, err
		}
		bus, err := dbus.NewConn(stream)
		if err == nil {
			err = bus.Auth([]dbus.Auth{dbus.AuthExternal("0")})
		}
		if err != nil {
			stream.Close()
		}
		return bus, err
	})
	if err != nil {
		return manager{}, fmt.Errorf("connect to systemd: %w", err)
	}
	return manager{conn, jobTimeout}, nil
}

type jobKind func(ctx context.Context, name, mode string, result chan<- string) (int, error)

// run queues a job for the unit and waits for its end.
func (m manager) run(ctx context.Context, queue jobKind, u Unit) error {
	ctx, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()
	results := make(chan string, 1)
	if _, err := queue(ctx, u.service(), "replace", results); err != nil {
		return err
	}
	for m.Connected() {
		select {
		case result := <-results:
			if result != "done" {
				return fmt.Errorf("systemd's result is %q", result)
			}
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Second):
		}
	}
	return dbus.ErrClosed
}

// stop does not mind a unit that does not exist.
func (m manager) stop(ctx context.Context, u Unit) error {
	err := m.run(ctx, m.StopUnitContext, u)
	if refusal := (dbus.Error{}); err != nil && (!errors.As(err, &refusal) || refusal.Name != "org.freedesktop.systemd1.NoSuchUnit") {
		return fmt.Errorf("stop %s: %w", u, err)
	}
	_ = m.ResetFailedUnitContext(ctx, u.service()) // refused unless it has failed
	return nil
}

// mainPID is 0 for a unit that does not run.
func (m manager) mainPID(ctx context.Context, u Unit) (pid uint32, err error) {
	property, err := m.GetServicePropertyContext(ctx, u.service(), "MainPID")
	if err == nil {
		err = property.Value.Store(&pid)
	}
	return pid, err
}
