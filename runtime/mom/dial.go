package mom

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
)

const (
	connectTimeout = 5 * time.Second
	greetTimeout   = 30 * time.Second
)

// dialer connects to the server that last gave a session.
type dialer struct {
	servers []string
	state   string

	mu      sync.Mutex
	current int
	tls     *tls.Config
}

// moveOn makes the next connection try another server, with the credentials that are on disk by then.
func (d *dialer) moveOn() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.current, d.tls = (d.current+1)%len(d.servers), nil
}

func (d *dialer) renew(c api.Credentials) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tls = nil
	return pki.Install(d.state, c)
}

func (d *dialer) target() (address string, config *tls.Config, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.tls == nil {
		d.tls, err = pki.ClientConfig(d.state)
	}
	return d.servers[d.current], d.tls, err
}

// dial opens a connection and greets the server.
func (d *dialer) dial(ctx context.Context, g link.Greeting) (*link.Conn, error) {
	address, config, err := d.target()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, greetTimeout)
	defer cancel()
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	secure := tls.Client(conn, config)
	c := link.NewConn(secure)
	g.Version = link.Version
	if err = secure.HandshakeContext(ctx); err == nil {
		err = link.Send(c, g)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return c, nil
}

// ask is dial for a greeting that the server answers. Its refusal is an *api.Error.
func (d *dialer) ask(ctx context.Context, g link.Greeting) (*link.Conn, link.Welcome, error) {
	c, err := d.dial(ctx, g)
	if err != nil {
		return nil, link.Welcome{}, err
	}
	defer context.AfterFunc(ctx, func() { c.Close() })()
	_ = c.SetDeadline(time.Now().Add(greetTimeout)) // the read reports a closed connection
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
