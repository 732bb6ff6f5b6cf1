package backup_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// damageLastCommit flips a bit in the newest header's checksum. With whole it also erases the page that the header names.
func damageLastCommit(t *testing.T, path string, whole bool) {
	const root, commit, checksum = 32, 64, 72
	content, err := os.ReadFile(path)
	headtest.Must(t, err)
	page := os.Getpagesize()
	header := content
	if binary.NativeEndian.Uint64(content[page+commit:]) > binary.NativeEndian.Uint64(content[commit:]) {
		header = content[page:]
	}
	header[checksum] ^= 1
	if whole {
		clear(content[int(binary.NativeEndian.Uint64(header[root:]))*page:][:page])
	}
	headtest.Must(t, os.WriteFile(path, content, 0o600))
}

func TestRepairReusesNoIDAndRunsNoDeletedJob(t *testing.T) {
	for _, lost := range []bool{false, true} {
		r := headtest.New(t, headtest.Spec())
		stateDir := filepath.Join(r.Dir, "state")
		path := filepath.Join(stateDir, statedir.StoreFile)
		submit := func() {
			headtest.Must(t, headtest.Ask(r.As("alice", "login"), "POST", "/v1/jobs", `{"name":"job","workDir":"/"}`))
		}
		submit()
		submit()
		r.Stop()
		before := headtest.StoredRecords(t, path)
		headtest.Must(t, r.Start(headtest.Spec()))
		headtest.Must(t, headtest.Ask(r.Root, "POST", "/v1/jobs/1/delete", ""))
		submit()
		r.Stop()

		// The deletion and the third job become the last commit, whatever chores the server did after them.
		after := headtest.StoredRecords(t, path)
		db, err := store.Open(path)
		headtest.Must(t, err)
		headtest.Must(t, db.Commit([]store.Group{before}))
		headtest.Must(t, db.Commit([]store.Group{after}))
		headtest.Must(t, db.Close())
		damageLastCommit(t, path, lost)

		err = r.Start(headtest.Spec())
		if err == nil || !strings.Contains(err.Error(), path) || !strings.HasSuffix(err.Error(), "torsion repair --state "+stateDir) {
			t.Fatalf("the start gives %v", err)
		}
		repaired, err := head.Repair(stateDir)
		headtest.Must(t, err)
		headtest.Must(t, r.Start(headtest.Spec()))
		submit()
		if repaired.LastCommitLost != lost || r.Job("0").Holds != 0 {
			t.Fatalf("%+v, and job 0 has holds %v", repaired, r.Job("0").Holds)
		}
		next := "3"
		if lost {
			next = "2000000"
			if !slices.Equal(repaired.Held, []string{"1"}) || r.Job("1").Holds != job.UserHold {
				t.Errorf("held %v, and job 1 has holds %v", repaired.Held, r.Job("1").Holds)
			}
		} else if r.Job("1").Phase != job.Complete || r.Job("2").Phase != job.Waiting {
			t.Errorf("job 1 is %s, and job 2 %s", r.Job("1").Phase, r.Job("2").Phase)
		}
		r.Job(next)
	}
}
