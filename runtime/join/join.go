// Package join is how a bare node talks to the server, with the join secret of its image.
package join

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	dialTimeout   = 10 * time.Second
	answerTimeout = time.Minute
	// downloadTimeout is long, since a whole cluster may boot at once.
	downloadTimeout = 10 * time.Minute
	maxProgram      = 1 << 30
)

// Client asks whichever head leads. A refusal is an *api.Error.
type Client struct {
	name    string
	servers []string
	tls     *tls.Config
	// leader is the index of the server that answered last.
	leader int
}

// New is a client for the node of that name.
func New(secret api.JoinFile, name string) (*Client, error) {
	config, err := pki.JoinConfig(secret)
	if err != nil {
		return nil, err
	}
	if len(secret.Servers) == 0 {
		return nil, errors.New("it names no server")
	}
	return &Client{name: name, servers: secret.Servers, tls: config}, nil
}

// Standing is what the server knows of the node.
type Standing struct {
	// Name is as the files have it. Key is the fingerprint of the key that the node last enrolled with.
	Name, Key string
	Connected bool
}

// Standing is the only question that is answered while the node is connected.
func (c *Client) Standing(ctx context.Context) (Standing, error) {
	answer, err := c.ask(ctx, link.Join{Ask: link.AskStanding}, nil)
	return Standing{answer.Name, answer.Key, answer.Connected}, err
}

// Release describes the server's programs.
type Release struct {
	Version, Arch string
	// Digests is the SHA-256 of each, by name.
	Digests map[string]string
}

// Release asks what the server runs.
func (c *Client) Release(ctx context.Context) (Release, error) {
	answer, err := c.ask(ctx, link.Join{Ask: link.AskRelease}, nil)
	return Release{answer.Version, answer.Arch, answer.Digests}, err
}

// Download writes one of the release's programs, and checks that it has arrived whole.
func (c *Client) Download(ctx context.Context, r Release, program string, to io.Writer) error {
	sum := sha256.New()
	_, err := c.ask(ctx, link.Join{Ask: link.AskProgram, Program: program}, io.MultiWriter(to, sum))
	if err == nil && hex.EncodeToString(sum.Sum(nil)) != r.Digests[program] {
		return fmt.Errorf("%s has arrived damaged, or the server was upgraded meanwhile", program)
	}
	return err
}

// Settings is as much of the configuration as decides what the node gets, and its hooks' secrets by their secretFile.
func (c *Client) Settings(ctx context.Context) (*spec.Spec, map[string][]byte, error) {
	answer, err := c.ask(ctx, link.Join{Ask: link.AskSettings}, nil)
	if err == nil && answer.Settings == nil {
		return nil, nil, errors.New("the server has sent no settings")
	}
	return answer.Settings, answer.Secrets, err
}

// Enrol certifies the node's key, in place of any that it had.
func (c *Client) Enrol(ctx context.Context, e api.Enrolment) (api.Credentials, error) {
	answer, err := c.ask(ctx, link.Join{Ask: link.AskEnrol, PublicKey: e.PublicKey}, nil)
	if err != nil {
		return api.Credentials{}, err
	}
	if answer.Credentials == nil {
		return api.Credentials{}, errors.New("the server has sent no certificate")
	}
	return *answer.Credentials, nil
}

// ask copies to rest, unless it is nil, what follows the answer.
func (c *Client) ask(ctx context.Context, question link.Join, rest io.Writer) (link.JoinAnswer, error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return link.JoinAnswer{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	question.Name = c.name
	_ = conn.SetDeadline(time.Now().Add(answerTimeout)) // fails only if closed, as does the write
	if err := link.Send(conn, link.Greeting{Version: link.Version, Join: &question}); err != nil {
		return link.JoinAnswer{}, err
	}
	answer, err := link.Receive[link.JoinAnswer](conn, link.MaxOrder)
	switch {
	case err != nil:
		return answer, fmt.Errorf("no answer from %s: %w", c.servers[c.leader], err)
	case answer.Refusal != nil:
		return answer, answer.Refusal
	case rest != nil:
		_ = conn.SetDeadline(time.Now().Add(downloadTimeout))
		_, err = io.Copy(rest, io.LimitReader(conn, maxProgram))
	}
	return answer, err
}

// dial tries each head in turn. Only the one that leads listens.
func (c *Client) dial(ctx context.Context) (*link.Conn, error) {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: dialTimeout}, Config: c.tls}
	var failures error
	for range c.servers {
		conn, err := dialer.DialContext(ctx, "tcp", c.servers[c.leader])
		if err == nil {
			return link.NewConn(conn), nil
		}
		failures = errors.Join(failures, err)
		c.leader = (c.leader + 1) % len(c.servers)
	}
	return nil, fmt.Errorf("no server of the join secret's cluster answers: %w", failures)
}
