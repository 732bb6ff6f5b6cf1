// Package x11 carries an interactive job's X11 connections to the display of its qsub.
//
// The job gets a display on its node's loopback address and a cookie of its own. All connections travel over
// one channel. The cookie of the user's real display never leaves qsub's host.
package x11

import (
	"encoding/binary"
	"errors"
	"io"
	"time"

	"github.com/hashicorp/yamux"
)

const (
	// firstPort is that of display 0.
	firstPort = 6000
	// cookieProtocol is the only kind of authorization that is understood.
	cookieProtocol = "MIT-MAGIC-COOKIE-1"
)

// setup is the first request of an X11 connection.
type setup struct {
	// greeting is the byte order and the version.
	greeting         [6]byte
	protocol, cookie []byte
}

func (s setup) order() interface {
	binary.ByteOrder
	binary.AppendByteOrder
} {
	if s.greeting[0] == 'B' {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

func padded(size int) int { return (size + 3) &^ 3 }

// readSetup reads no further than the request's end.
func readSetup(r io.Reader) (s setup, err error) {
	var head [12]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return s, err
	}
	copy(s.greeting[:], head[:])
	if head[0] != 'B' && head[0] != 'l' {
		return s, errors.New("not an X11 connection")
	}
	protocolSize := int(s.order().Uint16(head[6:]))
	cookieSize := int(s.order().Uint16(head[8:]))
	body := make([]byte, padded(protocolSize)+padded(cookieSize))
	if _, err := io.ReadFull(r, body); err != nil {
		return s, err
	}
	s.protocol = body[:protocolSize]
	s.cookie = body[padded(protocolSize):][:cookieSize]
	return s, nil
}

// with is the request as it goes on the wire, with another cookie or with none.
func (s setup) with(cookie []byte) []byte {
	var protocol []byte
	if cookie != nil {
		protocol = []byte(cookieProtocol)
	}
	wire := s.order().AppendUint16(s.greeting[:], uint16(len(protocol)))
	wire = s.order().AppendUint16(wire, uint16(len(cookie)))
	wire = append(wire, 0, 0)
	for _, field := range [][]byte{protocol, cookie} {
		wire = append(wire, field...)
		wire = append(wire, make([]byte, padded(len(field))-len(field))...)
	}
	return wire
}

// refusal is the answer that makes a client print the reason.
func (s setup) refusal(reason string) []byte {
	wire := append([]byte{0, byte(len(reason))}, s.greeting[2:]...)
	wire = s.order().AppendUint16(wire, uint16(padded(len(reason))/4))
	wire = append(wire, reason...)
	return append(wire, make([]byte, padded(len(reason))-len(reason))...)
}

// sessionConfig has no timeouts, because the channel waits out a restart of the server or of a mom.
func sessionConfig() *yamux.Config {
	c := yamux.DefaultConfig()
	c.EnableKeepAlive = false
	c.ConnectionWriteTimeout = 365 * 24 * time.Hour
	c.StreamOpenTimeout = 0
	c.LogOutput = io.Discard
	return c
}

// duplex makes one connection of two pipes.
type duplex struct {
	io.ReadCloser
	io.Writer
}

// join copies both ways, until the stream and the connection have each ended.
func join(stream *yamux.Stream, conn io.ReadWriteCloser) {
	done := make(chan struct{})
	go func() {
		_, _ = io.Copy(stream, conn) // an error ends the connection as its end does
		stream.Close()
		close(done)
	}()
	_, _ = io.Copy(conn, stream)
	conn.Close()
	<-done
}
