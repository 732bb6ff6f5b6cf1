package mail

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"io"
	"net"
	"net/http/httptest"
	netmail "net/mail"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/internal/smtptest"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func smtpServer(t *testing.T, replies ...string) (spec.Mail, <-chan smtptest.Message) {
	port, inbox := smtptest.Start(t, replies...)
	return spec.Mail{Enabled: true, From: "adm", Relay: &spec.Relay{Host: "127.0.0.1", Port: port, TLS: "offered"}}, inbox
}

func running(t *testing.T) *Mailer {
	m, done := New(zerolog.Nop()), make(chan struct{})
	go func() { m.Run(t.Context()); close(done) }()
	t.Cleanup(func() { <-done })
	return m
}

func ended(id job.ID, points string, status int) *job.Job {
	return &job.Job{ID: id, Owner: "alice", SubmitHost: "login1", Phase: job.Complete, ExitStatus: &status,
		Options: job.Options{Name: "sim", MailPoints: points}}
}

func TestMessageThroughRelay(t *testing.T) {
	settings, inbox := smtpServer(t)
	settings.Domain = "example.org"
	j := ended(job.NewID(7), "e", 3)
	j.MailUsers = []string{"bob", "c@example.com"}
	j.Attempt = &job.Attempt{Parts: []job.Part{{Share: job.Share{Node: "n1"}}}}
	running(t).Notify(settings, "lab", job.Notice{Job: j, Point: 'e', Reason: "why\r\n.\r\nBcc: x@example.org"})

	r := <-inbox
	if got, want := strings.Join(r.Envelope, " "), "MAIL FROM:<adm@example.org> RCPT TO:<bob@example.org> RCPT TO:<c@example.com>"; got != want {
		t.Errorf("envelope %q, want %q", got, want)
	}
	message, err := netmail.ReadMessage(strings.NewReader(r.Text))
	if err != nil {
		t.Fatal(err)
	}
	if got := message.Header.Get("Subject"); got != "PBS JOB 7.lab" {
		t.Errorf("subject %q", got)
	}
	body, _ := io.ReadAll(message.Body)
	want := "PBS Job Id: 7.lab\nJob Name:   sim\nExec host:  n1/\nExecution terminated\nwhy  .  Bcc: x@example.org\nExit_status=3\nresources_used.cput=00:00:00\n"
	if !strings.HasPrefix(string(body), want) {
		t.Errorf("body %q, want it to begin %q", body, want)
	}
}

func TestOnlyTemporaryRefusalsAreRetried(t *testing.T) {
	settings, inbox := smtpServer(t, "550 no such user", "451 later")
	m := running(t)
	for number := range int64(2) {
		m.Notify(settings, "lab", job.Notice{Job: ended(job.NewID(number), "e", 0), Point: 'e'})
	}
	if r := <-inbox; !strings.Contains(r.Text, "PBS JOB 1.lab") || !strings.Contains(r.Text, "alice@login1") {
		t.Errorf("first to arrive:\n%s", r.Text)
	}
}

func TestRelayWithTLSAndAPassword(t *testing.T) {
	web := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	web.Close()
	dir := t.TempDir()
	for name, text := range map[string][]byte{
		"trusted": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}), "password": []byte("secret\n"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("SSL_CERT_FILE", filepath.Join(dir, "trusted"))
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: web.TLS.Certificates})
	if err != nil {
		t.Fatal(err)
	}
	inbox := smtptest.Serve(t, listener)
	l := letter{Notice: job.Notice{Job: ended(job.NewID(7), "", 1), Point: 'a'}, server: "lab", settings: spec.Mail{From: "adm", Relay: &spec.Relay{
		Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, TLS: "implicit", User: "batch", PasswordFile: filepath.Join(dir, "password"),
	}}}
	if err := deliver(t.Context(), l); err != nil {
		t.Fatal(err)
	}
	if got, want := (<-inbox).Envelope[0], "AUTH PLAIN "+base64.StdEncoding.EncodeToString([]byte("\x00batch\x00secret")); got != want {
		t.Errorf("logged in with %q, want %q", got, want)
	}

	l.settings, _ = smtpServer(t)
	l.settings.Relay.TLS = "starttls"
	if err := deliver(t.Context(), l); err == nil || !strings.Contains(err.Error(), "STARTTLS") {
		t.Errorf("a relay without STARTTLS gave %v", err)
	}
}

func TestSendmail(t *testing.T) {
	program := filepath.Join(t.TempDir(), "sendmail")
	if err := os.WriteFile(program, []byte("#!/bin/sh\n{ echo \"$@\"; cat; } > \"$0.got\"\necho chatter >&2\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	l := letter{Notice: job.Notice{Job: ended(job.NewID(7), "", 1), Point: 'a'}, server: "lab", settings: spec.Mail{From: "adm", Sendmail: program}}
	if err := deliver(context.Background(), l); err != nil {
		t.Fatal(err)
	}
	got, _ := os.ReadFile(program + ".got")
	for _, want := range []string{"-oi -t -f adm@lab\n", "\nTo: <alice@login1>\n", "\nAborted by PBS Server\n"} {
		if !strings.Contains(string(got), want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
	l.settings.Sendmail += ".missing"
	if err := deliver(context.Background(), l); err == nil || temporary(err) {
		t.Errorf("a missing program gave %v", err)
	}
}

func TestMailPoints(t *testing.T) {
	for _, c := range []struct {
		points string
		status int
		want   string
	}{{"", 1, "a"}, {"n", 1, ""}, {"p", 1, ""}, {"bae", 0, "abe"}, {"b", 0, "b"}, {"f", 0, ""}, {"f", 1, "e"}} {
		m, got := New(zerolog.Nop()), ""
		for _, point := range []byte("abe") {
			n := job.Notice{Job: ended(job.NewID(1), c.points, c.status), Point: point}
			m.Notify(spec.Mail{}, "lab", n) // switched off
			m.Notify(spec.Mail{Enabled: true}, "lab", n)
		}
		for len(m.queue) > 0 {
			got += string((<-m.queue).Point)
		}
		if got != c.want {
			t.Errorf("-m %q with status %d sent %q, want %q", c.points, c.status, got, c.want)
		}
	}
}

func TestAnArraySendsAHandful(t *testing.T) {
	m, on, id := New(zerolog.Nop()), spec.Mail{Enabled: true}, job.NewID(1)
	m.Notify(on, "lab", job.Notice{Job: &job.Job{ID: id.Array(), Options: job.Options{MailPoints: "abef"}}, Point: 'b'})
	for i := range 5000 {
		for _, point := range []byte("bae") {
			m.Notify(on, "lab", job.Notice{Job: ended(id.Element(i), "abef", 1), Point: point})
		}
	}
	m.Notify(on, "lab", job.Notice{Job: ended(id.Array(), "abef", 1), Point: 'e'})
	m.Notify(on, "lab", job.Notice{Job: ended(id.Element(5000), "abef", 1), Point: 'e'})
	if len(m.queue) != elementsPerArray+2 {
		t.Errorf("%d messages", len(m.queue))
	}
}

func TestASilentRelayBlocksNothing(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	settings := spec.Mail{Enabled: true, From: "adm", Relay: &spec.Relay{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port}}
	m := running(t)
	for number := range int64(2 * queueLength) {
		m.Notify(settings, "lab", job.Notice{Job: ended(job.NewID(number), "e", 0), Point: 'e'})
	}
	if len(m.queue) < queueLength-1 {
		t.Errorf("%d messages wait", len(m.queue))
	}
}
