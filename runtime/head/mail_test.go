package head

import (
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/spec"
	"github.com/torsion-hpc/torsion/test/smtptest"
)

func TestMailOutlivesARestart(t *testing.T) {
	relay, err := net.Listen("tcp", "127.0.0.1:0") // silent until it is served
	must(t, err)
	config := rigSpec()
	config.Mail = spec.Mail{Enabled: true, From: "adm", Relay: &spec.Relay{Host: "127.0.0.1", Port: relay.Addr().(*net.TCPAddr).Port, TLS: "none"}}
	r := newRig(t, config)
	for _, points := range []string{"n", "a"} {
		s := submission()
		s.MailPoints = points
		_, err := r.as("alice", "login").Submit(t.Context(), s)
		must(t, err)
	}
	must(t, ask(r.root, "POST", "/v1/jobs/all/delete", ""))
	first, err := relay.Accept()
	must(t, err)
	r.stop()
	first.Close()
	letters := slices.DeleteFunc(storedRecords(t, filepath.Join(r.dir, "state", storeFile)), func(op store.Op) bool { return !strings.HasPrefix(op.Key, "mail/") })
	if len(letters) != 1 {
		t.Fatalf("the store has %d letters", len(letters))
	}

	inbox := smtptest.Serve(t, relay)
	must(t, r.start(config))
	if m := <-inbox; !strings.Contains(m.Text, "Subject: PBS JOB 1.lab") {
		t.Errorf("got:\n%s", m.Text)
	}
}
