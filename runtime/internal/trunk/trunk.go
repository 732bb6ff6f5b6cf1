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
type Trunk struct{ session *yamux.Session }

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
	session, _ := yamux.Client(conn, config()) // only a bad configuration fails
	return Trunk{session}
}

// Server is the end that accepts them.
func Server(conn net.Conn) Trunk {
	session, _ := yamux.Server(conn, config()) // only a bad configuration fails
	return Trunk{session}
}

// Open does not wait for the other end, unless that is a whole backlog behind.
func (t Trunk) Open() (*Conn, error) { return newConn(t.session.OpenStream()) }

// Accept fails once the trunk is closed.
func (t Trunk) Accept() (*Conn, error) { return newConn(t.session.AcceptStream()) }

// Close ends all its connections. So does a minute of silence from the other end.
func (t Trunk) Close() error { return t.session.Close() }

// Conn is a connection inside a trunk.
type Conn struct {
	net.Conn
	// Gone, if set, is called after Close, once the connection takes no more memory.
	Gone func()

	session *yamux.Session
	closing sync.Once
}

func newConn(stream *yamux.Stream, err error) (*Conn, error) {
	if err != nil {
		return nil, err
	}
	return &Conn{Conn: stream, session: stream.Session()}, nil
}

// Write closes a trunk that is not read, since the data may or may not follow later.
func (c *Conn) Write(data []byte) (int, error) {
	n, err := c.Conn.Write(data)
	if errors.Is(err, yamux.ErrConnectionWriteTimeout) {
		c.session.Close()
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
		_, err := io.Copy(io.Discard, c.Conn)
		timedOut = errors.Is(err, yamux.ErrTimeout)
	}
	if c.Gone != nil {
		c.Gone()
	}
}
