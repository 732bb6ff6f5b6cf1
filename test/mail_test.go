package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/test/smtptest"
)

// Local mode sends no mail, so this is a server by itself. Without a mom it can still abort a job.
func TestServerMailsThroughARelay(t *testing.T) {
	t.Parallel()
	port, inbox := smtptest.Start(t)
	dir := t.TempDir()
	config := fmt.Sprintf(`package cluster
		server: {name: "lab", hosts: ["head"], defaultQueue: "batch"}
		nodes: n1: np: 1
		queues: batch: {}
		mail: {domain: "example.org", relay: {host: "127.0.0.1", port: %d}}`, port)
	if err := os.WriteFile(filepath.Join(dir, "cluster.cue"), []byte(config), 0o644); err != nil {
		t.Fatal(err)
	}
	server := exec.CommandContext(t.Context(), filepath.Join(bin, "torsion"), "server",
		"--config", ".", "--state", t.TempDir(), "--socket", "server.sock", "--host", "head", "--listen", "127.0.0.1:0")
	server.Dir = dir
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })

	user := exec.Command("sh", "-ec", `
		timeout 60 sh -c 'until [ -S server.sock ]; do sleep 0.02; done'
		[ "$(id -u)" != 0 ] || as='-u nobody'
		qsub $as -h /dev/null
		qsub $as -m n -W depend=afterok:0 /dev/null
		qsub $as -N child -M carol -W depend=afterok:0 /dev/null
		qalter -m n 0
		qdel 0`)
	user.Dir, user.Env = dir, []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "TORSION_SOCKET=server.sock"}
	if out, err := user.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	select {
	case m := <-inbox:
		got := strings.Join(m.Envelope, "\n") + "\n" + m.Text
		for _, want := range []string{
			"RCPT TO:<carol@example.org>", "Subject: PBS JOB 2.lab",
			"Job Name:   child\nAborted by PBS Server\nJob deleted as result of dependency on job 0.lab\n",
		} {
			if !strings.Contains(got, want) {
				t.Errorf("no %q in:\n%s", want, got)
			}
		}
	case <-time.After(patience):
		t.Fatal("no mail")
	}
}
