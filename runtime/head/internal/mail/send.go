package mail

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	gomail "github.com/wneessen/go-mail"

	"github.com/torsion-hpc/torsion/runtime/nss"
)

// sendTimeout is what RFC 5321 allows a relay for its last answer. Giving up sooner risks sending a message twice.
const sendTimeout = 10 * time.Minute

// outcome is what came of one try to send one message.
type outcome int

const (
	sent        outcome = iota
	refused             // for good
	deferred            // this message may be taken later
	unreachable         // no message can be handed over now
	noProgram           // the site has nothing to send mail with
)

func send(ctx context.Context, s Settings, e Entry, recipient string) (outcome, error) {
	message, err := compose(e, recipient, s)
	if err != nil {
		return refused, err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if s.Relay != nil {
		return relay(ctx, s, message)
	}
	return sendmail(ctx, s.Sendmail, message)
}

func relayClient(ctx context.Context, s Settings) (*gomail.Client, error) {
	r := s.Relay
	greeting, err := s.greeting(ctx)
	if err != nil {
		return nil, err
	}
	options := []gomail.Option{
		gomail.WithPort(r.Port), gomail.WithHELO(greeting), gomail.WithTimeout(sendTimeout), gomail.WithoutNoop(), gomail.WithoutRset(),
	}
	switch r.TLS {
	case "offered":
		options = append(options, gomail.WithTLSPolicy(gomail.TLSOpportunistic))
	case "none":
		options = append(options, gomail.WithTLSPolicy(gomail.NoTLS))
	case "implicit":
		options = append(options, gomail.WithSSL())
	}
	if r.TLS != "implicit" { // the library does that handshake only with its own dialer
		options = append(options, gomail.WithDialContextFunc(func(ctx context.Context, _, address string) (net.Conn, error) {
			return nss.Dial(ctx, address)
		}))
	}
	if r.User != "" {
		password, err := os.ReadFile(r.PasswordFile)
		if err != nil {
			return nil, err
		}
		options = append(options, gomail.WithSMTPAuth(gomail.SMTPAuthAutoDiscover),
			gomail.WithUsername(r.User), gomail.WithPassword(strings.TrimRight(string(password), "\r\n")))
	}
	return gomail.NewClient(r.Host, options...)
}

func relay(ctx context.Context, s Settings, message *gomail.Msg) (outcome, error) {
	const loginRequired = 530
	client, err := relayClient(ctx, s)
	if err != nil {
		return unreachable, err
	}
	// The library watches ctx only while it dials, and a silent relay must not hold up the server's exit.
	done := make(chan error, 1)
	go func() { done <- client.DialAndSendWithContext(ctx, message) }()
	select {
	case err = <-done:
	case <-ctx.Done():
		return deferred, ctx.Err()
	}
	refusal, began := errors.AsType[*gomail.SendError](err)
	switch {
	case message.IsDelivered(): // a failed goodbye is no reason to send it again
		return sent, nil
	case !began: // the connection, TLS or the login, which an administrator can mend
		return unreachable, err
	case refusal.ErrorCode()/100 == 5 && refusal.ErrorCode() != loginRequired:
		return refused, err
	}
	return deferred, err
}

func sendmail(ctx context.Context, program string, message *gomail.Msg) (outcome, error) {
	// From sysexits.h, but for the first, which is os/exec's.
	const killed, osError, ioError, tempFail = -1, 71, 74, 75
	if _, err := os.Stat(program); errors.Is(err, os.ErrNotExist) {
		return noProgram, err
	}
	var text bytes.Buffer
	if _, err := message.WriteTo(&text); err != nil {
		return refused, err
	}
	cmd := exec.CommandContext(ctx, program, "-oi", "-t", "-f", message.GetFrom()[0].Address)
	cmd.Stdin = bytes.NewReader(bytes.ReplaceAll(text.Bytes(), []byte("\r\n"), []byte("\n")))
	cmd.WaitDelay = time.Second // its child may go on delivering with our pipe open
	said, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		return unreachable, err
	}
	if cmd.ProcessState.Success() {
		return sent, nil
	}
	err = fmt.Errorf("%s: %w: %.200s", program, err, bytes.TrimSpace(said))
	switch cmd.ProcessState.ExitCode() {
	case killed, osError, ioError, tempFail:
		return deferred, err
	}
	return refused, err
}
