package hosts

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// person puts questions to whoever runs the command.
type person struct {
	cmd           *cobra.Command
	acceptNewKeys bool
	answers       *bufio.Reader
}

var errDeclined = errors.New("not confirmed, so nothing was changed; --yes answers for you")

// answer waits for input, or for an interrupt.
func answer(ctx context.Context, read func() (string, error)) (string, error) {
	type line struct {
		text string
		err  error
	}
	typed := make(chan line, 1)
	go func() {
		text, err := read()
		typed <- line{text, err}
	}()
	select {
	case l := <-typed:
		return l.text, l.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// ask reads a line from stdin. The end of the input is an empty answer.
func (p *person) ask(question string) string {
	if p.answers == nil {
		p.answers = bufio.NewReader(p.cmd.InOrStdin())
	}
	p.cmd.PrintErr(question)
	text, err := answer(p.cmd.Context(), func() (string, error) { return p.answers.ReadString('\n') })
	if err != nil || !term.IsTerminal(int(os.Stdin.Fd())) {
		p.cmd.PrintErrln()
	}
	return strings.TrimSpace(text)
}

func isYes(text string) bool { return strings.EqualFold(text, "yes") || strings.EqualFold(text, "y") }

func (p *person) confirm(question string) error {
	if !isYes(p.ask(question + " [y/N] ")) {
		return errDeclined
	}
	return nil
}

// Trust asks only at a terminal, so that a "yes" piped in for the plan accepts no key.
func (p *person) Trust(host, fingerprint string) bool {
	if p.acceptNewKeys {
		p.cmd.PrintErrf("Recording the host key of %s: %s\n", host, fingerprint)
		return true
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) || p.cmd.Context().Err() != nil {
		return false
	}
	text := p.ask(fmt.Sprintf("The host key of %s is not known: %s\nTrust it? [yes/no/all] ", host, fingerprint))
	p.acceptNewKeys = strings.EqualFold(text, "all")
	return p.acceptNewKeys || isYes(text)
}

// Secret reads from the terminal, or without one from the program in SSH_ASKPASS.
func (p *person) Secret(prompt string) (string, error) {
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		if os.Getenv("SSH_ASKPASS") == "" {
			return "", errors.New("there is no terminal to ask on, and SSH_ASKPASS is not set")
		}
		output, err := exec.CommandContext(p.cmd.Context(), os.Getenv("SSH_ASKPASS"), prompt).Output()
		return strings.TrimRight(string(output), "\r\n"), err
	}
	defer tty.Close()
	fd := int(tty.Fd())
	if state, err := term.GetState(fd); err == nil {
		defer func() { _ = term.Restore(fd, state) }() // an interrupt would leave the echo off
	}
	fmt.Fprint(tty, prompt)
	defer fmt.Fprintln(tty)
	return answer(p.cmd.Context(), func() (string, error) {
		secret, err := term.ReadPassword(fd)
		return string(secret), err
	})
}
