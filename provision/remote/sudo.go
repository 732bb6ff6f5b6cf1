package remote

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
)

// becomeRoot finds how to run commands through sudo. Each sudo words its refusals
// differently, and all end with status 1, so any refusal is answered with the password.
func (d *Dialer) becomeRoot(ctx context.Context, c *Conn, user string) error {
	c.sudo = []string{"env", "LC_ALL=C", "sudo", "-n"}
	_, err := c.Run(ctx, nil, "true")
	if HasStatus(err, 1) {
		err = d.usePassword(ctx, c, user, err)
	}
	if err != nil {
		return fmt.Errorf("%s cannot act as root through sudo: %w", user, err)
	}
	return nil
}

func (d *Dialer) usePassword(ctx context.Context, c *Conn, user string, refusal error) error {
	password, err := d.passwords.get(user, func() (string, error) {
		d.asking.Lock()
		defer d.asking.Unlock()
		return d.user.Secret("sudo password for " + user + ": ")
	})
	if err != nil {
		return errors.Join(refusal, fmt.Errorf("sudo needs a password: %w", err))
	}
	// With -k sudo reads the password every time, or never if PAM lets the user in without one.
	c.sudo = []string{"sudo", "-k", "-S", "-p", ""}
	c.typed = password + "\n"
	const unread = 3
	_, err = c.Run(ctx, nil, "sh", "-c", fmt.Sprintf("if read -r line; then exit %d; fi", unread))
	if HasStatus(err, unread) {
		c.typed = "" // it would be each command's input
		return nil
	}
	return err
}

const startedLine = "torsion-command-started"

// announceStart goes between sudo and a command, and says on stderr that sudo is done with the input.
var announceStart = []string{"sh", "-c", "echo " + startedLine + ` >&2; exec "$@"`, "sh"}

// heldInput keeps a command's input back until it has started. Some versions
// of sudo-rs read beyond the password, and the command would never get the rest.
type heldInput struct {
	io.WriteCloser
	started <-chan struct{}
}

func (h heldInput) Write(p []byte) (int, error) {
	<-h.started
	return h.WriteCloser.Write(p)
}

// readStderr returns what a command wrote, or what sudo did if that never started it.
// It closes started at the command's announcement, or else at the end.
func readStderr(stderr io.Reader, started chan<- struct{}) string {
	announce := sync.OnceFunc(func() { close(started) })
	defer announce()
	var text strings.Builder
	lines := bufio.NewReader(stderr)
	for {
		line, err := lines.ReadString('\n')
		text.WriteString(line)
		if err != nil {
			return text.String()
		}
		if strings.HasSuffix(line, startedLine+"\n") {
			text.Reset()
			announce()
		}
	}
}
