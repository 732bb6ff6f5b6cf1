package throttle

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"sync"

	"github.com/torsion-hpc/torsion/runtime/head/internal/visitor"
)

// Port is a listener that anybody can reach, and that nobody can fill. When it has its most connections, a new
// one ends the oldest of the address that has the most. Those on which a known user's call is under way are spared.
type Port struct {
	net.Listener
	most int

	mu   sync.Mutex
	open int
	// loose is the connections that may be ended, by source and oldest first.
	loose map[netip.Prefix]*list.List
}

// NewPort keeps l to so many connections.
func NewPort(l net.Listener, most int) *Port {
	return &Port{Listener: l, most: most, loose: map[netip.Prefix]*list.List{}}
}

type portConn struct {
	net.Conn
	port   *Port
	source netip.Prefix

	// The port's mutex guards the rest.
	place  *list.Element // nil unless it is loose
	calls  int
	closed bool
}

// Accept implements net.Listener.
func (p *Port) Accept() (net.Conn, error) {
	for {
		raw, err := p.Listener.Accept()
		if err != nil {
			return nil, err
		}
		conn := &portConn{Conn: raw, port: p, source: visitor.NetworkOf(raw.RemoteAddr().String())}
		surplus := p.add(conn)
		if surplus != nil {
			surplus.Close()
		}
		if surplus != conn {
			return conn, nil
		}
	}
}

// add returns the connection that must make room, if any.
func (p *Port) add(c *portConn) *portConn {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open++
	p.loosen(c)
	if p.open <= p.most {
		return nil
	}
	longest := p.loose[c.source]
	for _, conns := range p.loose {
		if conns.Len() > longest.Len() || longest.Len() == 1 && longest.Front() == c.place {
			longest = conns
		}
	}
	return longest.Front().Value.(*portConn)
}

func (p *Port) loosen(c *portConn) {
	if p.loose[c.source] == nil {
		p.loose[c.source] = list.New()
	}
	c.place = p.loose[c.source].PushBack(c)
}

func (p *Port) fasten(c *portConn) {
	if c.place == nil {
		return
	}
	conns := p.loose[c.source]
	conns.Remove(c.place)
	c.place = nil
	if conns.Len() == 0 {
		delete(p.loose, c.source)
	}
}

func (c *portConn) Close() error {
	p := c.port
	p.mu.Lock()
	if !c.closed {
		c.closed = true
		p.open--
		p.fasten(c)
	}
	p.mu.Unlock()
	return c.Conn.Close()
}

type portConnKey struct{}

// ConnContext is for the http.Server of a Port, so that Protect finds a request's connection.
func ConnContext(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return context.WithValue(ctx, portConnKey{}, conn)
}

// Protect spares a request's connection until release is called. The caller bounds how many one user may have spared.
func Protect(ctx context.Context) (release func()) {
	c, ok := ctx.Value(portConnKey{}).(*portConn)
	if !ok {
		return func() {}
	}
	p := c.port
	p.mu.Lock()
	defer p.mu.Unlock()
	c.calls++
	p.fasten(c)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		c.calls--
		if c.calls == 0 && !c.closed {
			p.loosen(c)
		}
	}
}
