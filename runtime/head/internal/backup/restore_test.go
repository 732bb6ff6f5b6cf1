package backup_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func saysAll(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("want %q in: %v", word, err)
		}
	}
}

func TestALostStoreIsNeverReplacedByAnEmptyOne(t *testing.T) {
	r, _ := headtest.NewBusy(t)
	backup, o := r.Backup(), head.RestoreOptions{StateDir: filepath.Join(r.Dir, "state"), Force: true}
	path := filepath.Join(o.StateDir, statedir.StoreFile)
	r.Stop()
	whole, err := os.ReadFile(path)
	headtest.Must(t, err)
	for _, damaged := range [][]byte{nil, whole[:3*os.Getpagesize()], bytes.Repeat([]byte("x"), len(whole))} {
		headtest.Must(t, os.WriteFile(path, damaged, 0o600))
		saysAll(t, r.Start(headtest.Spec()), path, "torsion restore")
		if left, _ := os.ReadFile(path); !bytes.Equal(left, damaged) {
			t.Fatal("the file was changed")
		}
	}
	headtest.Must(t, os.Remove(path))
	saysAll(t, r.Start(headtest.Spec()), path, "missing")

	_, err = head.Restore(o, bytes.NewReader(backup))
	headtest.Must(t, err)
	headtest.Must(t, r.Start(headtest.Spec()))
	if r.Job("2").Owner != "bob" {
		t.Fatal("job 2 is not back")
	}
}

func TestRestoreChangesNothingUnlessItCanFinish(t *testing.T) {
	r, _ := headtest.NewBusy(t)
	backup, o := r.Backup(), head.RestoreOptions{StateDir: filepath.Join(r.Dir, "state")}
	r.Stop()
	_, err := head.Restore(o, bytes.NewReader(backup))
	saysAll(t, err, "--force")

	o.Force = true
	flipped := bytes.Clone(backup)
	flipped[len(flipped)-6] ^= 1
	for _, bad := range [][]byte{nil, []byte("text"), backup[:len(backup)/2], backup[:len(backup)-1], flipped} {
		_, err := head.Restore(o, bytes.NewReader(bad))
		saysAll(t, err, "not a whole Torsion backup")
	}
	headtest.Must(t, r.Start(headtest.Spec()))
	if cluster, err := r.Root.Cluster(t.Context()); err != nil || cluster.NextJobNumber != 3 {
		t.Fatalf("the state was touched: %+v, %v", cluster, err)
	}
}

func TestANodeCannotRecallAJobItNeverHad(t *testing.T) {
	r := headtest.New(t, headtest.Spec())
	n1 := r.Session("n1")
	backup := r.Backup()
	_, err := r.As("alice", "login").Submit(t.Context(), headtest.Submission())
	headtest.Must(t, err)
	start := r.Order(n1, func(o link.Order) bool { return o.Start != nil }).Start
	r.Stop()
	_, err = head.Restore(head.RestoreOptions{StateDir: filepath.Join(r.Dir, "state"), Force: true}, bytes.NewReader(backup))
	headtest.Must(t, err)
	headtest.Must(t, r.Start(headtest.Spec()))

	forged := *start.Job
	forged.Owner = "bob"
	n1, err = r.Greet(r.Key("n1"), link.Greeting{Version: link.Version, Session: true})
	headtest.Must(t, err)
	headtest.Must(t, link.Send(n1,
		link.Report{Recalled: &link.Recalled{Job: &forged, Payload: &start.Payload}},
		link.Report{Recalled: &link.Recalled{Job: start.Job, Payload: &start.Payload}},
		link.Report{Hello: &link.Hello{Spool: "n1", Attempts: []link.Progress{{Key: headtest.AttemptKey(start.Job), Stage: job.Running}}}}))
	r.Order(n1, func(o link.Order) bool { return o.Amend != nil })
	if j := r.Job("0"); j.Owner != "alice" || j.State != job.StateRunning {
		t.Fatalf("job 0 is %s's, in state %s", j.Owner, j.State)
	}
}
