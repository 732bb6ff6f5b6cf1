package trunk

import (
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// carrier is a trunk's own connection. From the moment that yamux begins to close a session until
// it has finished, each read that waits is a busy loop. A thousand of those keep it from finishing
// for many seconds, and take every processor. So the carrier, which yamux closes first, interrupts them.
type carrier struct {
	net.Conn

	mu      sync.Mutex
	streams map[*yamux.Stream]bool
}

func newCarrier(conn net.Conn) *carrier {
	return &carrier{Conn: conn, streams: map[*yamux.Stream]bool{}}
}

func (c *carrier) add(stream *yamux.Stream) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.streams[stream] = true
}

func (c *carrier) remove(stream *yamux.Stream) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.streams, stream)
}

func (c *carrier) Close() error {
	c.mu.Lock()
	for stream := range c.streams {
		_ = stream.SetDeadline(time.Unix(1, 0)) // it cannot fail
	}
	c.mu.Unlock()
	return c.Conn.Close()
}

// read is the stream's Read, but waits quietly for a session that is closing.
func read(stream *yamux.Stream, p []byte) (int, error) {
	session := stream.Session()
	if !session.IsClosed() {
		n, err := stream.Read(p)
		if n > 0 || !session.IsClosed() {
			return n, err
		}
	}
	session.Close() // it returns once the first call has
	return stream.Read(p)
}
