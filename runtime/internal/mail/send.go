package mail

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"os"
	"os/exec"
	"strings"
	"time"

	gomail "github.com/wneessen/go-mail"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

func send(ctx context.Context, settings spec.Mail, message *gomail.Msg) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if settings.Relay != nil {
		return relay(ctx, *settings.Relay, message)
	}
	return sendmail(ctx, settings.Sendmail, message)
}

func relay(ctx context.Context, r spec.Relay, message *gomail.Msg) error {
	options := []gomail.Option{gomail.WithPort(r.Port), gomail.WithTimeout(sendTimeout), gomail.WithoutNoop(), gomail.WithoutRset()}
	switch r.TLS {
	case "offered":
		options = append(options, gomail.WithTLSPolicy(gomail.TLSOpportunistic))
	case "none":
		options = append(options, gomail.WithTLSPolicy(gomail.NoTLS))
	case "implicit":
		options = append(options, gomail.WithSSL())
	}
	if r.User != "" {
		password, err := os.ReadFile(r.PasswordFile)
		if err != nil {
			return err
		}
		options = append(options, gomail.WithSMTPAuth(gomail.SMTPAuthAutoDiscover),
			gomail.WithUsername(r.User), gomail.WithPassword(strings.TrimRight(string(password), "\r\n")))
	}
	client, err := gomail.NewClient(r.Host, options...)
	if err != nil {
		return err
	}
	// The library watches ctx only while it dials, and a silent relay must not hold up the server's exit.
	done := make(chan error, 1)
	go func() { done <- client.DialAndSendWithContext(ctx, message) }()
	select {
	case err = <-done:
	case <-ctx.Done():
		return ctx.Err()
	}
	if message.IsDelivered() { // a failed goodbye is no reason to send it again
		return nil
	}
	return err
}

func sendmail(ctx context.Context, program string, message *gomail.Msg) error {
	var text bytes.Buffer
	if _, err := message.WriteTo(&text); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program, "-oi", "-t", "-f", message.GetFrom()[0].Address)
	cmd.Stdin = bytes.NewReader(bytes.ReplaceAll(text.Bytes(), []byte("\r\n"), []byte("\n")))
	cmd.WaitDelay = time.Second // its child may go on delivering with our pipe open
	if said, err := cmd.CombinedOutput(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("%s: %w: %.200s", program, err, bytes.TrimSpace(said))
	}
	return nil
}

// temporary reports whether another try may succeed.
func temporary(err error) bool {
	const tempFail = 75 // sysexits.h
	if refusal, ok := errors.AsType[*gomail.SendError](err); ok {
		return refusal.IsTemp()
	}
	if greeting, ok := errors.AsType[*textproto.Error](err); ok {
		return greeting.Code/100 == 4
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode() == tempFail
	}
	_, network := errors.AsType[*net.OpError](err)
	return network
}
