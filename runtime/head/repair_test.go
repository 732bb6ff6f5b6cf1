package head

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// damageLastCommit flips a bit in the newest header's checksum. With whole it also erases the page that the header names.
func damageLastCommit(t *testing.T, path string, whole bool) {
	const root, commit, checksum = 32, 64, 72
	content, err := os.ReadFile(path)
	must(t, err)
	page := os.Getpagesize()
	header := content
	if binary.NativeEndian.Uint64(content[page+commit:]) > binary.NativeEndian.Uint64(content[commit:]) {
		header = content[page:]
	}
	header[checksum] ^= 1
	if whole {
		clear(content[int(binary.NativeEndian.Uint64(header[root:]))*page:][:page])
	}
	must(t, os.WriteFile(path, content, 0o600))
}

// storedRecords copies a stopped server's store.
func storedRecords(t *testing.T, path string) store.Group {
	db, err := store.Open(path)
	must(t, err)
	defer db.Close()
	all := store.Group{{Key: "\x00", End: store.EndOfEverything}}
	must(t, db.Scan(store.Everything, store.EndOfEverything, func(key string, value []byte) error {
		all = append(all, store.Op{Key: key, Value: bytes.Clone(value)})
		return nil
	}))
	return all
}

func TestRepairReusesNoIDAndRunsNoDeletedJob(t *testing.T) {
	for _, lost := range []bool{false, true} {
		r := newRig(t, rigSpec())
		stateDir := filepath.Join(r.dir, "state")
		path := filepath.Join(stateDir, storeFile)
		submit := func() { must(t, ask(r.as("alice", "login"), "POST", "/v1/jobs", `{"name":"job","workDir":"/"}`)) }
		submit()
		submit()
		r.stop()
		before := storedRecords(t, path)
		must(t, r.start(rigSpec()))
		must(t, ask(r.root, "POST", "/v1/jobs/1/delete", ""))
		submit()
		r.stop()

		// The deletion and the third job become the last commit, whatever chores the server did after them.
		after := storedRecords(t, path)
		db, err := store.Open(path)
		must(t, err)
		must(t, db.Commit([]store.Group{before}))
		must(t, db.Commit([]store.Group{after}))
		must(t, db.Close())
		damageLastCommit(t, path, lost)

		err = r.start(rigSpec())
		if err == nil || !strings.Contains(err.Error(), path) || !strings.HasSuffix(err.Error(), "torsion repair --state "+stateDir) {
			t.Fatalf("the start gives %v", err)
		}
		repaired, err := Repair(stateDir)
		must(t, err)
		must(t, r.start(rigSpec()))
		submit()
		if repaired.LastCommitLost != lost || r.job("0").Holds != 0 {
			t.Fatalf("%+v, and job 0 has holds %v", repaired, r.job("0").Holds)
		}
		next := "3"
		if lost {
			next = "2000000"
			if !slices.Equal(repaired.Held, []string{"1"}) || r.job("1").Holds != job.UserHold {
				t.Errorf("held %v, and job 1 has holds %v", repaired.Held, r.job("1").Holds)
			}
		} else if r.job("1").Phase != job.Complete || r.job("2").Phase != job.Waiting {
			t.Errorf("job 1 is %s, and job 2 %s", r.job("1").Phase, r.job("2").Phase)
		}
		r.job(next)
	}
}
