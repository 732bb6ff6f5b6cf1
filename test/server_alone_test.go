package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/test/smtptest"
)

// serverAlone runs a server without a mom, and returns the folder that has its server.sock.
func serverAlone(t *testing.T, config string) string {
	dir := t.TempDir()
	config = `package cluster
		server: {name: "lab", hosts: ["head"], defaultQueue: "batch"}
		nodes: n1: np: 1
		queues: batch: {}
		` + config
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
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(dir, "server.sock")); err == nil {
			return dir
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// The server holds to the limits even when a client does not.
func TestSizeLimits(t *testing.T) {
	t.Parallel()
	client := api.NewClient(filepath.Join(serverAlone(t, ""), "server.sock"))
	for size, cause := range map[int]string{job.MaxScript + 1: "script is larger than 8 MiB", 25 << 20: "request is larger than 32 MiB"} {
		_, err := client.Submit(t.Context(), &api.Submission{Options: job.Options{Name: "big"}, WorkDir: "/", Payload: job.Payload{Script: make([]byte, size)}})
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("a script of %d bytes gave %v, want %q", size, err, cause)
		}
	}
}

// Local mode sends no mail. A server without a mom can still abort a job.
func TestServerMailsThroughARelay(t *testing.T) {
	t.Parallel()
	port, inbox := smtptest.Start(t)
	dir := serverAlone(t, fmt.Sprintf(`mail: {domain: "example.org", relay: {host: "127.0.0.1", port: %d}}`, port))
	user := exec.Command("sh", "-ec", `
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
