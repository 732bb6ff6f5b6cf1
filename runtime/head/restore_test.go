package head

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func (r *rig) backup() []byte {
	stream, err := r.root.Backup(r.Context())
	must(r, err)
	defer stream.Close()
	backup, err := io.ReadAll(stream)
	must(r, err)
	return backup
}

func saysAll(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("want %q in: %v", word, err)
		}
	}
}

func TestALostStoreIsNeverReplacedByAnEmptyOne(t *testing.T) {
	r, _ := busyRig(t)
	backup, o := r.backup(), RestoreOptions{StateDir: filepath.Join(r.dir, "state"), Force: true}
	path := filepath.Join(o.StateDir, storeFile)
	r.stop()
	whole, err := os.ReadFile(path)
	must(t, err)
	for _, damaged := range [][]byte{nil, whole[:3*os.Getpagesize()], bytes.Repeat([]byte("x"), len(whole))} {
		must(t, os.WriteFile(path, damaged, 0o600))
		saysAll(t, r.start(rigSpec()), path, "torsion restore")
		if left, _ := os.ReadFile(path); !bytes.Equal(left, damaged) {
			t.Fatal("the file was changed")
		}
	}
	must(t, os.Remove(path))
	saysAll(t, r.start(rigSpec()), path, "missing")

	_, err = Restore(o, bytes.NewReader(backup))
	must(t, err)
	must(t, r.start(rigSpec()))
	if r.job("2").Owner != "bob" {
		t.Fatal("job 2 is not back")
	}
}

func TestRestoreChangesNothingUnlessItCanFinish(t *testing.T) {
	r, _ := busyRig(t)
	backup, o := r.backup(), RestoreOptions{StateDir: filepath.Join(r.dir, "state")}
	r.stop()
	_, err := Restore(o, bytes.NewReader(backup))
	saysAll(t, err, "--force")

	o.Force = true
	flipped := bytes.Clone(backup)
	flipped[len(flipped)-6] ^= 1
	for _, bad := range [][]byte{nil, []byte("text"), backup[:len(backup)/2], backup[:len(backup)-1], flipped} {
		_, err := Restore(o, bytes.NewReader(bad))
		saysAll(t, err, "not a whole Torsion backup")
	}
	must(t, r.start(rigSpec()))
	if cluster, err := r.root.Cluster(t.Context()); err != nil || cluster.NextJobNumber != 3 {
		t.Fatalf("the state was touched: %+v, %v", cluster, err)
	}
}

func TestANodeCannotRecallAJobItNeverHad(t *testing.T) {
	r := newRig(t, rigSpec())
	n1 := r.session("n1")
	backup := r.backup()
	_, err := r.as("alice", "login").Submit(t.Context(), submission())
	must(t, err)
	start := r.order(n1, func(o link.Order) bool { return o.Start != nil }).Start
	r.stop()
	_, err = Restore(RestoreOptions{StateDir: filepath.Join(r.dir, "state"), Force: true}, bytes.NewReader(backup))
	must(t, err)
	must(t, r.start(rigSpec()))

	forged := *start.Job
	forged.Owner = "bob"
	n1, err = r.greet(r.key("n1"), link.Greeting{Version: link.Version, Session: true})
	must(t, err)
	must(t, link.Send(n1,
		link.Report{Recalled: &link.Recalled{Job: &forged, Payload: &start.Payload}},
		link.Report{Recalled: &link.Recalled{Job: start.Job, Payload: &start.Payload}},
		link.Report{Hello: &link.Hello{Spool: "n1", Attempts: []link.Progress{{Key: attemptKey(start.Job), Stage: job.Running}}}}))
	r.order(n1, func(o link.Order) bool { return o.Amend != nil })
	if j := r.job("0"); j.Owner != "alice" || j.State != job.StateRunning {
		t.Fatalf("job 0 is %s's, in state %s", j.Owner, j.State)
	}
}
