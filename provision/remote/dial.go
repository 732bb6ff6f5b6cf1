// Package remote logs in to hosts over SSH, as ssh would, and acts there as root.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/torsion-hpc/torsion/runtime/nss"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	// maxJumps ends a circle of ProxyJump lines.
	maxJumps = 8
	// loginTimeout leaves time to answer a question. It is sshd's own default.
	loginTimeout = 2 * time.Minute
)

// User is the person at the administrator's machine. One question is put at a time.
type User interface {
	// Trust reports whether to accept and record a host key that is not on file.
	Trust(host, fingerprint string) bool
	// Secret reads a passphrase or a password.
	Secret(prompt string) (string, error)
}

// Dialer opens connections. It asks for each secret once, and shares jump hosts.
type Dialer struct {
	settings   *settings
	user       User
	known      memo[ssh.HostKeyCallback]
	identities memo[ssh.Signer]
	passwords  memo[string]
	jumps      memo[*ssh.Client]

	asking   sync.Mutex
	accepted map[string]string // known_hosts lines added, by host
}

// NewDialer reads the user's SSH configuration. Paths in block are relative to dir.
func NewDialer(block spec.SSH, dir string, user User) (*Dialer, error) {
	s, err := readSettings(block, dir)
	return &Dialer{settings: s, user: user, accepted: map[string]string{}}, err
}

// Path is a path from the configuration, as one on this machine.
func (d *Dialer) Path(p string) string { return d.settings.path(p) }

// Dial logs in to the named host, at address if that is not empty.
func (d *Dialer) Dial(ctx context.Context, name, address string) (*Conn, error) {
	r, err := d.settings.toHost(ctx, name, address)
	if err != nil {
		return nil, err
	}
	client, err := d.connect(ctx, r, 0)
	if err != nil {
		return nil, err
	}
	c := &Conn{client: client}
	if r.user != "root" {
		if err := d.becomeRoot(ctx, c, r.user); err != nil {
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

// Reset hangs up on the jump hosts and forgets the known_hosts files, so that the next Dial starts afresh.
func (d *Dialer) Reset() {
	for _, client := range d.jumps.drain() {
		client.Close()
	}
	d.known.drain()
	clear(d.accepted)
}

func (d *Dialer) connect(ctx context.Context, r route, depth int) (*ssh.Client, error) {
	conn, err := d.open(ctx, r, depth)
	if err != nil {
		return nil, err
	}
	client, err := d.login(ctx, r, conn)
	if err != nil {
		conn.Close()
		return nil, err
	}
	go keepAlive(client)
	return client, nil
}

// open makes the connection over which SSH is to be spoken.
func (d *Dialer) open(ctx context.Context, r route, depth int) (net.Conn, error) {
	if r.proxyCommand != "" {
		return startProxy(r.proxyCommand)
	}
	dial := nss.Dial
	if len(r.jumps) > 0 {
		via, err := d.jump(ctx, r.jumps, depth+1)
		if err != nil {
			return nil, err
		}
		dial = func(ctx context.Context, address string) (net.Conn, error) {
			return via.DialContext(ctx, "tcp", address)
		}
	}
	limited, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	conn, err := dial(limited, r.address())
	var unresolved *net.DNSError
	switch {
	case err == nil:
		return conn, nil
	case errors.As(err, &unresolved):
		return nil, fmt.Errorf("unreachable: this machine cannot resolve the name %s (%s)", r.host, unresolved.Err)
	case ctx.Err() == nil && limited.Err() != nil:
		return nil, fmt.Errorf("unreachable: no answer from %s in %v", r.address(), r.timeout)
	case len(r.jumps) > 0:
		return nil, fmt.Errorf("unreachable: %s cannot connect to %s: %w", r.jumps[len(r.jumps)-1].Host, r.address(), err)
	}
	return nil, fmt.Errorf("unreachable: %w", err)
}

// jump is the connection to the last of a chain of jump hosts.
func (d *Dialer) jump(ctx context.Context, chain []spec.Jump, depth int) (*ssh.Client, error) {
	if depth > maxJumps {
		return nil, fmt.Errorf("more than %d jump hosts in a row", maxJumps)
	}
	last := chain[len(chain)-1]
	return d.jumps.get(fmt.Sprint(depth, chain), func() (*ssh.Client, error) {
		if err := checkHostName(last.Host); err != nil {
			return nil, fmt.Errorf("jump host: %w", err)
		}
		r, err := d.settings.toJump(ctx, last)
		if len(chain) > 1 {
			r.jumps, r.proxyCommand = chain[:len(chain)-1], ""
		}
		var client *ssh.Client
		if err == nil {
			client, err = d.connect(ctx, r, depth)
		}
		if err != nil {
			return nil, fmt.Errorf("jump host %s: %w", last.Host, err)
		}
		return client, nil
	})
}

func (d *Dialer) login(ctx context.Context, r route, conn net.Conn) (*ssh.Client, error) {
	check, err := d.knownKeys(r)
	if err != nil {
		return nil, err
	}
	held, release := agentKeys(r.agent)
	defer release()
	signers, unusable := d.signers(r, held)

	defer context.AfterFunc(ctx, func() { conn.Close() })()
	silence := time.AfterFunc(r.timeout, func() { conn.Close() })
	var keyErr error
	var exhausted bool  // no key is left to offer
	var first sync.Once // the check runs again whenever the keys are renewed
	c, channels, requests, err := ssh.NewClientConn(conn, r.address(), &ssh.ClientConfig{
		User:              r.user,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(signers...)},
		HostKeyAlgorithms: keyAlgorithms(check, r),
		AuthCallback: func(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
			exhausted = slices.Contains(state.TriedMethods, "publickey") || !slices.Contains(state.AllowedMethods, "publickey")
			return nil, nil
		},
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			first.Do(func() { silence.Reset(loginTimeout) })
			keyErr = d.verify(check, r, key)
			return keyErr
		},
	})
	timedOut := !silence.Stop()
	_, locked := errors.AsType[unlockError](err)
	switch {
	case err == nil:
		return ssh.NewClient(c, channels, requests), nil
	case ctx.Err() != nil || keyErr != nil:
		return nil, cmp.Or(ctx.Err(), keyErr)
	case timedOut:
		return nil, fmt.Errorf("unreachable: %s does not answer as an SSH server", r.address())
	case exhausted && !locked && !errors.Is(err, io.EOF):
		tried := fmt.Errorf("%s@%s takes none of the %d keys from ssh-agent and %s; see ssh.user and ssh.identityFile",
			r.user, r.host, len(signers), strings.Join(r.identities, ", "))
		if len(held) > 0 { // the agent may have declined to sign
			unusable = errors.Join(unusable, err)
		}
		return nil, errors.Join(tried, unusable)
	}
	return nil, fmt.Errorf("log in as %s@%s: %w", r.user, r.host, err)
}

// memo keeps the outcome of the first call for each key.
type memo[T any] struct {
	mu    sync.Mutex
	calls map[string]func() (T, error)
}

func (m *memo[T]) get(key string, produce func() (T, error)) (T, error) {
	m.mu.Lock()
	if m.calls == nil {
		m.calls = map[string]func() (T, error){}
	}
	if m.calls[key] == nil {
		m.calls[key] = sync.OnceValues(produce)
	}
	call := m.calls[key]
	m.mu.Unlock()
	return call()
}

// drain forgets everything, and returns the values that were made.
func (m *memo[T]) drain() (values []T) {
	m.mu.Lock()
	calls := m.calls
	m.calls = nil
	m.mu.Unlock()
	for _, call := range calls {
		if value, err := call(); err == nil {
			values = append(values, value)
		}
	}
	return values
}
