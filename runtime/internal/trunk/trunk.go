// Package trunk carries many connections of one command inside a single one. Each has flow control of its
// own, so one that is not read holds up no other. Together they take only one connection's share of the server.
package trunk

import (
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/torsion-hpc/torsion/runtime/internal/frame"
)

// backlog is the connections that may be opened and not yet accepted.
const backlog = 64

// Trunk is either end. Any goroutine may use it.
type Trunk struct {
	session *yamux.Session
	carrier *carrier
	// Both are nil at the client.
	meter *meter
	share *Share
}

func config() *yamux.Config {
	c := yamux.DefaultConfig()
	c.AcceptBacklog = backlog
	c.ConnectionWriteTimeout = frame.Silence
	c.StreamOpenTimeout = frame.Silence
	c.StreamCloseTimeout = frame.Silence
	c.LogOutput = io.Discard
	return c
}

// Client is the end that opens connections.
func Client(conn net.Conn) Trunk {
	c := newCarrier(conn)
	session, _ := yamux.Client(c, config()) // only a bad configuration fails
	return Trunk{session: session, carrier: c}
}

// Server is the end that accepts them. The bytes that wait to be read take up room in the share.
// A trunk that finds none is not read, and ends if that lasts for a minute.
func Server(conn net.Conn, share *Share) Trunk {
	m := newMeter(conn, share.room)
	c := newCarrier(m)
	session, _ := yamux.Server(c, config()) // only a bad configuration fails
	return Trunk{session: session, carrier: c, meter: m, share: share}
}

// Open does not wait for the other end, unless that is a whole backlog behind.
func (t Trunk) Open() (*Conn, error) { return t.newConn(t.session.OpenStream()) }

// Accept fails once the trunk is closed.
func (t Trunk) Accept() (*Conn, error) { return t.newConn(t.session.AcceptStream()) }

// Close ends all its connections. So does a minute of silence from the other end.
func (t Trunk) Close() error { return t.session.Close() }

// Conn is a connection inside a trunk.
type Conn struct {
	net.Conn
	// Gone, if set, is called after Close, once the connection takes no more memory.
	Gone func()

	stream  *yamux.Stream
	trunk   Trunk
	closing sync.Once
}

func (t Trunk) newConn(stream *yamux.Stream, err error) (*Conn, error) {
	if err != nil {
		return nil, err
	}
	t.carrier.add(stream)
	return &Conn{Conn: stream, stream: stream, trunk: t}, nil
}

func (c *Conn) Read(p []byte) (int, error) {
	n, err := read(c.stream, p)
	if n > 0 && c.trunk.meter != nil && c.trunk.meter.took(c.stream.StreamID(), int64(n)) {
		c.stream.Shrink()
	}
	return n, err
}

// Write keeps to the share's rate. It closes a trunk that is not read, since the data may or may not follow later.
func (c *Conn) Write(data []byte) (int, error) {
	if c.trunk.share != nil {
		time.Sleep(c.trunk.share.pause(time.Now(), len(data)))
	}
	n, err := c.Conn.Write(data)
	if errors.Is(err, yamux.ErrConnectionWriteTimeout) {
		c.stream.Session().Close()
	}
	return n, err
}

// Close does not wait. As yamux closes only one direction, what still arrives is discarded until the other end closes too.
func (c *Conn) Close() error {
	c.closing.Do(func() { go c.drain() })
	return nil
}

func (c *Conn) drain() {
	c.Conn.Close()
	for timedOut := true; timedOut; { // another goroutine may yet set a deadline
		_ = c.SetReadDeadline(time.Time{}) // it cannot fail
		_, err := io.Copy(io.Discard, c)
		timedOut = errors.Is(err, yamux.ErrTimeout)
	}
	c.trunk.carrier.remove(c.stream)
	if c.Gone != nil {
		c.Gone()
	}
}
