// Package uplink makes a mom's connections to whichever server leads.
package uplink

import (
	"context"
	"crypto/tls"
	"errors"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
)

// GreetTimeout bounds each step of opening a connection.
const GreetTimeout = 30 * time.Second

// Dialer connects to whichever server leads, which is the only one that accepts connections.
type Dialer struct {
	servers []string
	state   string

	mu      sync.Mutex
	tls     *tls.Config
	current int
	// open is the connections to the current server. They are closed when another answers,
	// because one that has lost power closes nothing, and all who wait for it should try again.
	open map[*tracked]bool
}

// New is a dialer with the credentials in the state folder.
func New(servers []string, state string) *Dialer { return &Dialer{servers: servers, state: state} }

// tracked is a connection that the dialer can take away.
type tracked struct {
	*tls.Conn
	dialer *Dialer
}

func (t *tracked) Close() error {
	t.dialer.mu.Lock()
	delete(t.dialer.open, t)
	t.dialer.mu.Unlock()
	return t.Conn.Close()
}

// turnTo needs the lock.
func (d *Dialer) turnTo(server int) {
	if server != d.current {
		for t := range d.open {
			t.NetConn().Close()
		}
		d.current, d.open = server, nil
	}
}

// PreferNext gives the next server the head start.
func (d *Dialer) PreferNext() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.turnTo((d.current + 1) % len(d.servers))
}

// ReloadCredentials makes the next connection use the credentials that are on disk by then.
func (d *Dialer) ReloadCredentials() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tls = nil
}

// RenewCredentials stores a new certificate, for the next connection.
func (d *Dialer) RenewCredentials(c api.Credentials) error {
	defer d.ReloadCredentials()
	return pki.Install(d.state, c)
}

func (d *Dialer) settings() (current int, config *tls.Config, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.tls == nil {
		d.tls, err = pki.ClientConfig(d.state)
	}
	return d.current, d.tls, err
}

// connect returns a connection to the first server to answer.
func (d *Dialer) connect(ctx context.Context, skipCurrent bool) (*tracked, error) {
	current, config, err := d.settings()
	if err != nil {
		return nil, err
	}
	winner, err := race(ctx, d.servers, config, current, skipCurrent)
	if err != nil {
		return nil, err
	}
	return d.adopt(winner.server, winner.conn), nil
}

func (d *Dialer) adopt(server int, conn *tls.Conn) *tracked {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.turnTo(server)
	if d.open == nil {
		d.open = map[*tracked]bool{}
	}
	t := &tracked{conn, d}
	d.open[t] = true
	return t
}

// TryOthers asks the other servers, until the context ends or one answers and so ends all connections to the current.
func (d *Dialer) TryOthers(ctx context.Context) {
	if conn, err := d.connect(ctx, true); err == nil {
		conn.Close()
	}
}

// Dial opens a connection and greets the server.
func (d *Dialer) Dial(ctx context.Context, g link.Greeting) (*link.Conn, error) {
	conn, err := d.connect(ctx, false)
	if err != nil {
		return nil, err
	}
	c := link.NewConn(conn)
	g.Version = link.Version
	if err := link.Send(c, g); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Ask is Dial for a greeting that the server answers. Its refusal is an *api.Error.
func (d *Dialer) Ask(ctx context.Context, g link.Greeting) (*link.Conn, link.Welcome, error) {
	c, err := d.Dial(ctx, g)
	if err != nil {
		return nil, link.Welcome{}, err
	}
	defer context.AfterFunc(ctx, func() { c.Close() })()
	_ = c.SetDeadline(time.Now().Add(GreetTimeout)) // the read reports a closed connection
	w, err := link.Receive[link.Welcome](c, link.MaxReport)
	if err == nil && w.Refusal != nil {
		err = w.Refusal
	}
	if err = errors.Join(err, c.SetDeadline(time.Time{})); err != nil {
		c.Close()
		return nil, w, err
	}
	return c, w, nil
}
