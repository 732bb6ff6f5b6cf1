package remote

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// Stream is a command's input and output as a net.Conn.
type Stream struct {
	in       io.WriteCloser
	out      io.Reader
	stop     func() error
	wait     func() error
	deadline *time.Timer
}

// Read ends with the command's failure, if it failed, instead of io.EOF.
func (s *Stream) Read(p []byte) (int, error) {
	n, err := s.out.Read(p)
	if errors.Is(err, io.EOF) {
		err = cmp.Or(s.wait(), io.EOF)
	}
	return n, err
}

func (s *Stream) Write(p []byte) (int, error) { return s.in.Write(p) }

// Close ends the command's input and stops listening to it.
func (s *Stream) Close() error {
	_ = s.stop() // fails if the command has ended already
	return nil
}

// LocalAddr is a placeholder.
func (*Stream) LocalAddr() net.Addr { return anyAddress }

// RemoteAddr is a placeholder.
func (*Stream) RemoteAddr() net.Addr { return anyAddress }

// SetDeadline closes the stream at that time.
func (s *Stream) SetDeadline(t time.Time) error {
	if s.deadline != nil {
		s.deadline.Stop()
	}
	if !t.IsZero() {
		s.deadline = time.AfterFunc(time.Until(t), func() { s.Close() })
	}
	return nil
}

// SetReadDeadline is not supported.
func (*Stream) SetReadDeadline(time.Time) error { return errors.ErrUnsupported }

// SetWriteDeadline is not supported.
func (*Stream) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }

// startProxy runs a ProxyCommand on this machine.
func startProxy(command string) (net.Conn, error) {
	cmd := exec.Command("sh", "-c", "exec "+command)
	var stderr bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		return nil, fmt.Errorf("ProxyCommand: %w", err)
	}
	wait := sync.OnceValue(func() error {
		if err := cmd.Wait(); err != nil {
			return fmt.Errorf("ProxyCommand: %w: %s", err, strings.TrimSpace(stderr.String()))
		}
		return nil
	})
	return &Stream{in: in, out: out, wait: wait, stop: func() error { return errors.Join(cmd.Process.Kill(), wait()) }}, nil
}
