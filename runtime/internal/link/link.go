// Package link is the protocol between the server and its moms: JSON lines over
// mutual TLS. The mom always dials, and opens each connection with a Greeting.
package link

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
)

const (
	// Version is the protocol that this build speaks, and Oldest the oldest it
	// still understands. New optional fields need no new version.
	Version = 1
	Oldest  = 1

	// MaxOrder bounds a line from the server, which may carry a whole job.
	MaxOrder = 32 << 20
	// MaxReport bounds a line from a mom, which may send one back.
	MaxReport = MaxOrder
)

// Greeting is the first line of a connection. Exactly one of its purposes is set.
type Greeting struct {
	Version int `json:"version"`
	// Session is the mom's standing connection: Orders down, Reports up.
	Session bool `json:"session,omitempty"`
	// Relay carries one API call of this user, whom the mom's kernel vouched for.
	// No Welcome follows: the bytes after the greeting are HTTP in both directions.
	Relay *account.User `json:"relay,omitempty"`
	// Stream carries output, a terminal or a task, away from the heartbeats.
	Stream *Stream `json:"stream,omitempty"`
	// Join comes from a node that has no mom yet.
	Join *Join `json:"join,omitempty"`
}

// Welcome answers the greeting of a session, or one that is refused.
type Welcome struct {
	Version int        `json:"version"`
	Refusal *api.Error `json:"refusal,omitempty"`
	// Store identifies the server's state. A mom reports, and takes orders about,
	// only attempts of the same store, so an empty store cannot end jobs.
	Store string `json:"store,omitempty"`
	// Epoch rises with each start of a server on that store. A mom hangs up on an
	// epoch lower than one it has seen, so a deposed server cannot end jobs either.
	Epoch int64 `json:"epoch,omitempty"`
	// RecallSince is set by a server restored from a backup of that time. Before its
	// Hello, the mom then tells what has happened since, in Report.Recalled.
	RecallSince time.Time `json:"recallSince,omitzero"`
}

// Conn is a connection that carries lines, and raw bytes after them.
// One goroutine may send while another receives.
type Conn struct {
	net.Conn
	in *bufio.Reader
}

// NewConn wraps a connection.
func NewConn(c net.Conn) *Conn {
	size := 4 << 10
	if _, buffered := c.(*tls.Conn); buffered { // of which a server has one for each node
		size = 512
	}
	return &Conn{c, bufio.NewReaderSize(c, size)}
}

func (c *Conn) Read(p []byte) (int, error) { return c.in.Read(p) }

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Send writes the messages in one go.
func Send[T any](c *Conn, messages ...T) error {
	lines := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(lines)
	lines.Reset()
	encoder := json.NewEncoder(lines)
	for i := range messages {
		if err := encoder.Encode(&messages[i]); err != nil {
			return err
		}
	}
	_, err := c.Write(lines.Bytes())
	return err
}

// Receive reads one message of at most limit bytes.
func Receive[T any](c *Conn, limit int) (message T, err error) {
	line, err := c.Line(limit)
	if err != nil {
		return message, err
	}
	return message, json.Unmarshal(line, &message)
}

// Line reads one message of at most limit bytes, and leaves it as text.
func (c *Conn) Line(limit int) (line []byte, err error) {
	for more := true; more; {
		var part []byte
		if part, more, err = c.in.ReadLine(); err != nil {
			return nil, err
		}
		if line = append(line, part...); len(line) > limit {
			return nil, fmt.Errorf("message longer than %d bytes", limit)
		}
	}
	return line, nil
}
