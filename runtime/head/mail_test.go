package head_test

import (
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/spec"
	"github.com/torsion-hpc/torsion/test/smtptest"
)

func TestMailOutlivesARestart(t *testing.T) {
	relay, err := net.Listen("tcp", "127.0.0.1:0") // silent until it is served
	headtest.Must(t, err)
	config := headtest.Spec()
	config.Mail = spec.Mail{Enabled: true, From: "adm", Relay: &spec.Relay{Host: "127.0.0.1", Port: relay.Addr().(*net.TCPAddr).Port, TLS: "none"}}
	r := headtest.New(t, config)
	for _, points := range []string{"n", "a"} {
		s := headtest.Submission()
		s.MailPoints = points
		_, err := r.As("alice", "login").Submit(t.Context(), s)
		headtest.Must(t, err)
	}
	headtest.Must(t, headtest.Ask(r.Root, "POST", "/v1/jobs/all/delete", ""))
	first, err := relay.Accept()
	headtest.Must(t, err)
	r.Stop()
	first.Close()
	letters := slices.DeleteFunc(headtest.StoredRecords(t, filepath.Join(r.Dir, "state", statedir.StoreFile)), func(op store.Op) bool { return !strings.HasPrefix(op.Key, "mail/") })
	if len(letters) != 1 {
		t.Fatalf("the store has %d letters", len(letters))
	}

	inbox := smtptest.Serve(t, relay)
	headtest.Must(t, r.Start(config))
	if m := <-inbox; !strings.Contains(m.Text, "Subject: PBS JOB 1.lab") {
		t.Errorf("got:\n%s", m.Text)
	}
}
