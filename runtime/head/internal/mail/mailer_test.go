package mail

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	netmail "net/mail"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
	"github.com/torsion-hpc/torsion/test/smtptest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func through(relay *spec.Relay, program string) Settings {
	return Settings{Mail: spec.Mail{Enabled: true, From: "adm", Relay: relay, Sendmail: program}, Server: "lab", Host: "head"}
}

func smtpServer(t *testing.T, replies ...string) (Settings, <-chan smtptest.Message) {
	port, inbox := smtptest.Start(t, replies...)
	return through(&spec.Relay{Host: "127.0.0.1", Port: port, TLS: "offered"}, ""), inbox
}

func program(t *testing.T, script string) Settings {
	path := filepath.Join(t.TempDir(), "sendmail")
	must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o700))
	return through(nil, path)
}

// post is a running Mailer, with what it records and how many lines it logs.
type post struct {
	*Mailer
	recorded chan Entry
	lines    atomic.Int64
}

func (p *post) Write(line []byte) (int, error) {
	p.lines.Add(1)
	return len(line), nil
}

func running(t *testing.T, s Settings, pause time.Duration) *post {
	p, done := &post{recorded: make(chan Entry, maxPerOwner)}, make(chan struct{})
	p.Mailer = New(zerolog.New(p), func() Settings { return s }, func(changed []Entry) error {
		for _, e := range changed {
			p.recorded <- e
		}
		return nil
	})
	p.firstPause = pause
	go func() {
		p.Run(t.Context())
		close(done)
	}()
	t.Cleanup(func() { <-done })
	return p
}

func letters(owner string, n int, to ...string) (list []Entry) {
	for i := range n {
		l := Letter{Written: time.Now(), Job: fmt.Sprint(i, ".lab"), Owner: owner, SubmitHost: "login1", To: to, Body: "Aborted by PBS Server\r\n"}
		list = append(list, Entry{Key: fmt.Sprintf("%s%05d", owner, i), Letter: l})
	}
	return list
}

func TestMessageThroughRelay(t *testing.T) {
	settings, inbox := smtpServer(t)
	settings.Domain = "example.org"
	j := ended(job.NewID(7), "e", 3)
	j.MailUsers = []string{"bob", "c@example.com", "bob"}
	j.Attempt = &job.Attempt{Parts: []job.Part{{Share: job.Share{Node: "n1"}}}}
	e := new(Outbox).Write("key", job.Notice{Job: j, Kind: job.NoticeEnded, Reason: []job.Event{{Kind: job.EventText, Detail: "why\r\n.\r\nBcc: x@example.org"}}}, "lab", time.Now())
	running(t, settings, time.Hour).Add([]Entry{e})

	for _, to := range []string{"bob@example.org", "c@example.com"} {
		r := <-inbox
		if got, want := strings.Join(r.Envelope, " "), "MAIL FROM:<adm@example.org> RCPT TO:<"+to+">"; got != want {
			t.Errorf("envelope %q, want %q", got, want)
		}
		message, err := netmail.ReadMessage(strings.NewReader(r.Text))
		must(t, err)
		if got := message.Header.Get("Subject"); got != "PBS JOB 7.lab" {
			t.Errorf("subject %q", got)
		}
		body, _ := io.ReadAll(message.Body)
		want := "PBS Job Id: 7.lab\nJob Name:   sim\nExec host:  n1/\nExecution terminated\nwhy  .  Bcc: x@example.org\nExit_status=3\nresources_used.cput=00:00:00\n"
		if !strings.HasPrefix(string(body), want) {
			t.Errorf("body %q, want it to begin %q", body, want)
		}
	}
}

func TestQualifiedNames(t *testing.T) {
	for _, c := range []struct{ host, server, domain, want string }{
		{"head", "lab", "", "[127.0.0.1] MAIL FROM:<adm@head.localdomain> RCPT TO:<alice@login1>"},
		{"head", "lab", "example.org", "head.example.org MAIL FROM:<adm@example.org> RCPT TO:<alice@example.org>"},
		{"head.example.org", "lab", "", "head.example.org MAIL FROM:<adm@head.example.org> RCPT TO:<alice@login1.example.org>"},
		{"head", "lab.example.org", "", "[127.0.0.1] MAIL FROM:<adm@lab.example.org> RCPT TO:<alice@login1>"},
	} {
		s, inbox := smtpServer(t)
		s.Host, s.Server, s.Domain = HostName(c.host), c.server, c.domain
		_, err := send(t.Context(), s, letters("alice", 1)[0], "alice")
		must(t, err)
		r := <-inbox
		if got := r.Greeting + " " + strings.Join(r.Envelope, " "); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestEachRecipientByItself(t *testing.T) {
	settings, inbox := smtpServer(t, "550 no such user", "450 later")
	p := running(t, settings, 50*time.Millisecond)
	p.Add(letters("alice", 1, "a-unknown", "b-busy", "c-fine", "d..malformed"))
	for e := range p.recorded {
		if len(e.To) == 0 {
			break
		}
	}
	var got []string
	for len(inbox) > 0 {
		got = append(got, (<-inbox).Envelope[1])
	}
	if want := []string{"RCPT TO:<c-fine@login1>", "RCPT TO:<b-busy@login1>"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestADeferredMessageHoldsUpNoOther(t *testing.T) {
	settings, _ := smtpServer(t, "450 later")
	p := running(t, settings, time.Hour)
	p.Add(letters("alice", 2, "alice"))
	if e := <-p.recorded; e.Job != "1.lab" {
		t.Errorf("the first to leave the store is %s", e.Job)
	}
}

func TestAFloodThatHangsHoldsUpNoOtherUser(t *testing.T) {
	p := running(t, program(t, "if grep -q alice@; then exec sleep 600; fi"), time.Hour)
	p.Add(letters("alice", maxPerOwner, "alice"))
	p.Add(letters("bob", 1, "bob"))
	if e := <-p.recorded; e.Owner != "bob" {
		t.Errorf("the first to leave the store is %s's", e.Owner)
	}
}

func TestMailWaitsOutARelayThatIsDown(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p := running(t, through(&spec.Relay{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, TLS: "none"}, ""), 10*time.Millisecond)
	all := letters("alice", 20, "alice")
	all[0].Written = time.Now().Add(-keepTrying - time.Minute)
	all[1].Written = time.Now().Add(-keepTrying + time.Hour)
	p.Add(all)
	for range 3 {
		conn, err := listener.Accept()
		must(t, err)
		conn.Close()
	}
	if e := <-p.recorded; e.Job != "0.lab" || len(p.recorded) > 0 {
		t.Fatalf("gave up %s and %d more", e.Job, len(p.recorded))
	}
	p.Add(all[1:]) // as after a failed commit
	inbox := smtptest.Serve(t, listener)
	for range all[1:] {
		<-p.recorded
	}
	if len(inbox) != len(all)-1 {
		t.Errorf("%d messages arrived", len(inbox))
	}
}

func TestASiteWithoutMailKeepsNoneAndLogsOneLine(t *testing.T) {
	p := running(t, through(nil, filepath.Join(t.TempDir(), "missing")), time.Hour)
	p.Add(letters("alice", 1500, "alice"))
	for range 1500 {
		if e := <-p.recorded; len(e.To) > 0 {
			t.Fatalf("%s is kept", e.Key)
		}
	}
	if n := p.lines.Load(); n != 1 {
		t.Errorf("%d lines in the log", n)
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
	e := letters("alice", 1)[0]
	s := through(&spec.Relay{
		Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, TLS: "implicit", User: "batch", PasswordFile: filepath.Join(dir, "password"),
	}, "")
	_, err = send(t.Context(), s, e, "alice")
	must(t, err)
	if got, want := (<-inbox).Envelope[0], "AUTH PLAIN "+base64.StdEncoding.EncodeToString([]byte("\x00batch\x00secret")); got != want {
		t.Errorf("logged in with %q, want %q", got, want)
	}

	s, _ = smtpServer(t)
	s.Relay.TLS = "starttls"
	if result, err := send(t.Context(), s, e, "alice"); result != unreachable || !strings.Contains(err.Error(), "STARTTLS") {
		t.Errorf("a relay without STARTTLS gave %v", err)
	}
}

func TestSendmail(t *testing.T) {
	e := letters("alice", 1)[0]
	s := program(t, `{ echo "$@"; cat; } > "$0.got"; echo chatter >&2`)
	_, err := send(t.Context(), s, e, "alice")
	must(t, err)
	got, _ := os.ReadFile(s.Sendmail + ".got")
	for _, want := range []string{"-oi -t -f adm@head.localdomain\n", "\nTo: <alice@login1>\n", "\nAborted by PBS Server\n"} {
		if !strings.Contains(string(got), want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
	for script, want := range map[string]outcome{"exit 75": deferred, "kill -9 $$": deferred, "exit 67": refused} {
		if result, err := send(t.Context(), program(t, script), e, "alice"); result != want {
			t.Errorf("%s gave outcome %d, %v", script, result, err)
		}
	}
}
