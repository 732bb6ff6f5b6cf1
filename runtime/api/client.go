// Package api is the server's JSON interface: its types and a client.
package api

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/textproto"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// SocketVariable names the socket to use instead of the two below.
	SocketVariable = "TORSION_SOCKET"
	// ServerSocket is the server's own, on a server host.
	ServerSocket = "/run/torsion-server/server.sock"
	// MomSocket is where a mom relays calls to the server.
	MomSocket = "/run/torsion-mom/mom.sock"

	// HomeVariable, given to torsion local, is the home folder for the jobs of the user who starts it.
	HomeVariable = "TORSION_JOB_HOME"
	// RetryVariable holds how long a client keeps trying, such as "30s".
	RetryVariable = "TORSION_RETRY"
	// KeyHeader carries a key by which the server knows a repeated request.
	KeyHeader = "Idempotency-Key"

	defaultPatience = 20 * time.Second
	// answerTimeout is longer than the server lets any call wait.
	answerTimeout = 90 * time.Second
)

// Client calls the server. It writes HTTP/1.0 itself, because linking net/http
// would slow the start of every qsub and every job by a third.
type Client struct {
	// Dial opens a connection that carries one call.
	Dial func(ctx context.Context) (net.Conn, error)
	// Patience is how long to keep trying a server that is away or busy.
	// Workflow tools read one failed qstat as a failed job.
	Patience time.Duration

	// prefix goes before each path, and headers into each request. Both are empty for a socket.
	prefix, headers string
}

// NewClient is a client of the first of the sockets that answers.
func NewClient(sockets ...string) *Client {
	return &Client{Patience: defaultPatience, Dial: func(ctx context.Context) (conn net.Conn, err error) {
		for _, socket := range sockets {
			if conn, err = new(net.Dialer).DialContext(ctx, "unix", socket); err == nil {
				break
			}
		}
		return conn, err
	}}
}

// FromEnvironment is the client that the commands use.
func FromEnvironment() (*Client, error) {
	c := NewClient(socketsFromEnvironment()...)
	if text := os.Getenv(RetryVariable); text != "" {
		var err error
		if c.Patience, err = time.ParseDuration(text); err != nil {
			return nil, fmt.Errorf("%s: %w", RetryVariable, err)
		}
	}
	return c, nil
}

// Call sends in as JSON, unless it is nil, and decodes the answer as an Out.
// A refusal is an *Error. Every try carries the same key, so a change is made once.
func Call[Out, In any](ctx context.Context, c *Client, method, path string, in *In) (Out, error) {
	var out Out
	err := c.retry(ctx, method, path, in, func(s *Stream) error {
		defer s.Close()
		defer context.AfterFunc(ctx, func() { s.Close() })()
		_ = s.SetDeadline(time.Now().Add(answerTimeout)) // a tunnel has no deadlines
		return json.NewDecoder(s).Decode(&out)
	})
	return out, err
}

// Get is Call for a request without a body.
func Get[Out any](ctx context.Context, c *Client, path string) (Out, error) {
	return Call[Out, None](ctx, c, "GET", path, nil)
}

// None is the body of a request or an answer that has nothing to say.
type None struct{}

// Stream is a connection after the head of a successful answer.
type Stream struct {
	net.Conn
	buffered *bufio.Reader
}

func (s *Stream) Read(p []byte) (int, error) { return s.buffered.Read(p) }

// Open makes a call whose answer is not JSON, and hands over the connection.
func Open[In any](ctx context.Context, c *Client, method, path string, in *In) (stream *Stream, err error) {
	err = c.retry(ctx, method, path, in, func(s *Stream) error {
		stream = s
		return nil
	})
	return stream, err
}

func (c *Client) retry(ctx context.Context, method, path string, in any, read func(*Stream) error) error {
	// Only once connected, so that the server finds out who calls meanwhile.
	request := sync.OnceValues(func() ([]byte, error) { return c.encodeRequest(method, path, in) })
	var giveUp time.Time
	pauses := backoff.ExponentialBackOff{InitialInterval: 10 * time.Millisecond, Multiplier: 2, MaxInterval: 500 * time.Millisecond}
	for {
		stream, err := c.send(ctx, request)
		if err == nil {
			if err = read(stream); err == nil {
				return nil
			}
		}
		var refusal *Error
		if errors.As(err, &refusal) && refusal.Code != Busy {
			return refusal
		}
		if giveUp.IsZero() || errors.As(err, new(afterProgress)) {
			giveUp = time.Now().Add(c.Patience)
		}
		if hopeless(err) || time.Now().After(giveUp) {
			return cmp.Or(refusal, Errorf(Unreachable, "%v", err))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pauses.NextBackOff()):
		}
	}
}

// afterProgress is the failure of a try that got further than those before it, so patience begins anew.
type afterProgress struct{ error }

// hopeless tells "no Torsion here" from a restart, which leaves the socket's file in place.
func hopeless(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EINVAL)
}

func (c *Client) encodeRequest(method, path string, in any) ([]byte, error) {
	body, err := json.Marshal(in)
	if err != nil {
		return nil, Errorf(InvalidRequest, "%v", err)
	}
	if string(body) == "null" {
		body = nil
	}
	head := fmt.Sprintf("%s %s HTTP/1.0\r\n%sContent-Length: %d\r\n", method, c.prefix+path, c.headers, len(body))
	if method != "GET" {
		head += KeyHeader + ": " + rand.Text() + "\r\n"
	}
	return append([]byte(head+"\r\n"), body...), nil
}

func (c *Client) send(ctx context.Context, encode func() ([]byte, error)) (*Stream, error) {
	conn, err := c.Dial(ctx)
	if err != nil {
		return nil, err
	}
	request, err := encode()
	if err != nil {
		conn.Close()
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(answerTimeout)) // a tunnel has no deadlines
	// A server that refuses an oversized request stops reading it, so its answer explains a failed write.
	_, writeErr := conn.Write(request)
	stream := &Stream{conn, bufio.NewReaderSize(conn, 32<<10)}
	if err := readHead(stream.buffered); err != nil {
		conn.Close()
		return nil, errors.Join(err, writeErr)
	}
	_ = conn.SetDeadline(time.Time{})
	return stream, nil
}

func readHead(r *bufio.Reader) error {
	head := textproto.NewReader(r)
	line, err := head.ReadLine()
	if err != nil {
		return fmt.Errorf("no answer: %w", err)
	}
	if _, err := head.ReadMIMEHeader(); err != nil {
		return fmt.Errorf("answer cut short: %w", err)
	}
	_, status, _ := strings.Cut(line, " ")
	if strings.HasPrefix(status, "200") {
		return nil
	}
	refusal := new(Error)
	if err := json.NewDecoder(io.LimitReader(r, 16<<20)).Decode(refusal); err != nil {
		return fmt.Errorf("answer %q cut short: %w", status, err)
	}
	return refusal
}
