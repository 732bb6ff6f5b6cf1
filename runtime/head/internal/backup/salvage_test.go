package backup_test

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
)

func TestAMoveToEtcdRefusesToLoseWaitingJobs(t *testing.T) {
	r := headtest.New(t, headtest.Spec())
	backup := r.Backup()
	_, err := r.As("alice", "login").Submit(t.Context(), headtest.Submission())
	headtest.Must(t, err)
	r.Stop()
	o := head.RestoreOptions{StateDir: filepath.Join(r.Dir, "state"), Etcd: head.Etcd{Endpoints: []string{"http://127.0.0.1:1"}}}
	_, err = head.Restore(o, bytes.NewReader(backup))
	saysAll(t, err, "would be lost: 1", "--force")
	headtest.Must(t, r.Start(headtest.Spec()))
	if r.Job("0").Owner != "alice" {
		t.Fatal("job 0 is gone")
	}
}
