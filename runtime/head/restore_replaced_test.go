package head

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestAMoveToEtcdRefusesToLoseWaitingJobs(t *testing.T) {
	r := newRig(t, rigSpec())
	backup := r.backup()
	_, err := r.as("alice", "login").Submit(t.Context(), submission())
	must(t, err)
	r.stop()
	o := RestoreOptions{StateDir: filepath.Join(r.dir, "state"), Etcd: Etcd{Endpoints: []string{"http://127.0.0.1:1"}}}
	_, err = Restore(o, bytes.NewReader(backup))
	saysAll(t, err, "would be lost: 1", "--force")
	must(t, r.start(rigSpec()))
	if r.job("0").Owner != "alice" {
		t.Fatal("job 0 is gone")
	}
}

func TestTheConfigurationFolderIsClosedToOthers(t *testing.T) {
	r := newRig(t, rigSpec())
	r.stop()
	folder := filepath.Join(r.dir, "config")
	must(t, os.Mkdir(folder, 0o755))
	must(t, os.Chmod(folder, 0o755))
	must(t, r.start(rigSpec()))
	must(t, writeFolder(filepath.Join(r.dir, "new"), map[string][]byte{"a.cue": nil}))
	for _, name := range []string{"config", "new", "new/a.cue"} {
		info, err := os.Stat(filepath.Join(r.dir, name))
		must(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}
