package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

const (
	pingEvery = 5 * time.Second
	// pingTimeout is long, because a ping may wait behind an upload.
	pingTimeout = 30 * time.Second
	// runTimeout ends a command that hangs, on a dead file server for instance.
	runTimeout = 2 * time.Minute
	// maxOutput bounds what is read from one command.
	maxOutput = 64 << 20
)

// Conn is a connection to a host on which everything runs as root.
// sshd allows ten commands and streams at a time.
type Conn struct {
	client *ssh.Client
	sudo   []string // goes before each command
	typed  string   // goes before each command's input
}

// Close hangs up, which ends every command and stream.
func (c *Conn) Close() {
	if !c.isLocal() {
		c.client.Close()
	}
}

// keepAlive closes a connection whose peer has fallen silent, so that nothing waits on it for ever.
func keepAlive(client *ssh.Client) {
	for {
		time.Sleep(pingEvery)
		silence := time.AfterFunc(pingTimeout, func() { client.Close() })
		_, _, err := client.SendRequest("keepalive@openssh.com", true, nil)
		if silence.Stop(); err != nil {
			return
		}
	}
}

// Run runs a command and returns its output. Its error holds what the command wrote to stderr.
// The words must have no line breaks, which some login shells cannot take.
func (c *Conn) Run(ctx context.Context, input []byte, words ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, runTimeout, fmt.Errorf("a command did not end in %v", runTimeout))
	defer cancel()
	return c.Feed(ctx, bytes.NewReader(input), words...)
}

// Feed is Run for an input of any size, without a time limit.
func (c *Conn) Feed(ctx context.Context, input io.Reader, words ...string) (string, error) {
	s, err := c.Start(words...)
	if err != nil {
		return "", err
	}
	defer s.Close()
	type result struct {
		output []byte
		err    error
	}
	done := make(chan result, 1)
	go func() {
		_, _ = io.Copy(s, input) // a command that stops reading says why by its status
		s.in.Close()
	}()
	go func() {
		output, err := io.ReadAll(io.LimitReader(s, maxOutput))
		done <- result{output, err}
	}()
	select {
	case r := <-done:
		if len(r.output) == maxOutput {
			return "", fmt.Errorf("a command wrote more than %d bytes", maxOutput)
		}
		return string(r.output), r.err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// Script runs a shell script, which stops at its first failing command.
func (c *Conn) Script(ctx context.Context, script string, args ...string) (string, error) {
	// The braces make sh read it all first, so that a cut connection never runs half a script.
	whole := "{\nexport LC_ALL=C PATH=/usr/sbin:/usr/bin:/sbin:/bin:$PATH; umask 022; cd /\n" + script + "\n} </dev/null\n"
	return c.Run(ctx, []byte(whole), append([]string{"sh", "-es", "--"}, args...)...)
}

// Start runs a command whose input and output are the stream.
func (c *Conn) Start(words ...string) (*Stream, error) {
	if c.isLocal() {
		return startLocal(words)
	}
	session, err := c.client.NewSession()
	if err != nil {
		return nil, fmt.Errorf("SSH connection lost: %w", err)
	}
	in, _ := session.StdinPipe() // these fail only after the start
	out, _ := session.StdoutPipe()
	errs, _ := session.StderrPipe()
	command := slices.Concat(c.sudo, words)
	if c.typed != "" {
		command = slices.Concat(c.sudo, announceStart, words)
	}
	if err := session.Start(shellquote.Join(command...)); err != nil {
		session.Close()
		return nil, fmt.Errorf("run %s: %w", words[0], err)
	}
	started := make(chan struct{})
	if c.typed != "" {
		_, _ = io.WriteString(in, c.typed) // a failure shows on reading
		in = heldInput{in, started}
	}
	stderr := make(chan string, 1)
	go func() { stderr <- readStderr(errs, started) }()
	return &Stream{in: in, out: out, stop: session.Close, wait: sync.OnceValue(func() error {
		err := session.Wait()
		var exit *ssh.ExitError
		switch {
		case err == nil:
			return nil
		case errors.As(err, &exit):
			return &ExitError{exit.ExitStatus(), strings.TrimSpace(<-stderr)}
		}
		return errors.New("SSH connection lost")
	})}, nil
}

// ExitError is a command that failed.
type ExitError struct {
	Status int
	Stderr string
}

func (e *ExitError) Error() string { return cmp.Or(e.Stderr, fmt.Sprintf("exit status %d", e.Status)) }

// HasStatus reports whether err is a command that ended with this status.
func HasStatus(err error, status int) bool {
	exit, ok := errors.AsType[*ExitError](err)
	return ok && exit.Status == status
}

// sftpServer finds OpenSSH's server where the distributions keep it.
const sftpServer = `for d in lib/openssh libexec/openssh lib/ssh libexec/ssh libexec; do ` +
	`test -x /usr/$d/sftp-server && exec /usr/$d/sftp-server; done; echo "sftp-server is not installed" >&2; exit 1`

// SFTP opens the host's files.
func (c *Conn) SFTP() (client *sftp.Client, err error) {
	if c.isLocal() {
		return localSFTP()
	}
	if c.sudo == nil {
		client, err = sftp.NewClient(c.client, sftp.UseConcurrentWrites(true))
	} else {
		var s *Stream // the subsystem would have only the user's rights
		if s, err = c.Start("sh", "-c", sftpServer); err == nil {
			client, err = sftp.NewClientPipe(s, s, sftp.UseConcurrentWrites(true))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("start SFTP: %w", err)
	}
	return client, nil
}
