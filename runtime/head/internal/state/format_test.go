package state_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state/faults"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
	"github.com/torsion-hpc/torsion/runtime/job"
)

var newFormat = flag.String("write-format", "", "write a store of the present format to this new `file` in testdata")

var formatSeed = flag.Uint64("seed", 0, "the seed of the simulation that makes it")

func init() { time.Local = time.UTC }

// contents is what a store is found to hold. That of format 1 was written when a job had only its fields for readers.
func contents(t *testing.T, disk store.Memory, now time.Time, format1 bool) []byte {
	t.Helper()
	s, err := state.Load(disk, state.Site{Host: "head"}, now)
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	line := func(values ...any) {
		if err := json.NewEncoder(&out).Encode(values); err != nil {
			t.Fatal(err)
		}
	}
	entries, err := records.UnwrittenAccounting(disk, "head")
	line(s.NextNumber, s.Settings.Revision, s.Name(), s.Receipts(), len(entries), err)
	for h := range s.Hosts() {
		line(h.Name, h.Marks, h.NP(), len(h.Tenants))
	}
	for n := range s.NextNumber {
		for _, id := range []job.ID{job.NewID(n), job.NewID(n).Array(), job.NewID(n).Element(1)} {
			if j, err := s.AnyJob(disk, id); err == nil {
				payload, _ := records.Payload(disk, id)
				j = state.Edit(j)
				j.Depends = s.Graph.Unmet(j)
				wording.Fill(j)
				if format1 {
					j = asReleased(j)
				}
				line(j, s.Job(id) != nil, payload)
			}
		}
	}
	return out.Bytes()
}

// asReleased leaves of an edited job what a reader of the first release sees.
func asReleased(j *job.Job) *job.Job {
	j.Exit, j.Remarks = nil, nil
	for i, e := range j.Events {
		j.Events[i] = job.Event{Time: e.Time, Source: e.Source, Text: e.Text}
	}
	if j.Array != nil {
		j.Array.FirstFailedExit = nil
	}
	if a := j.Attempt; a != nil {
		a.GivenUp = nil
		if a.Result != nil {
			a.Result.Exit, a.Result.Why = job.Exit{}, nil
		}
		if a.Stop != nil {
			a.Stop.Why = nil
		}
	}
	return j
}

// Each file in testdata is a store as some release wrote it, and is never changed.
func TestStoredFormatsStayReadable(t *testing.T) {
	if *newFormat != "" {
		writeFormat(t, filepath.Join("testdata", *newFormat))
	}
	files, _ := filepath.Glob("testdata/format*.txtar")
	if len(files) == 0 {
		t.Fatal("there is no store to read")
	}
	for _, file := range files {
		archive, err := txtar.ParseFile(file)
		if err != nil {
			t.Fatal(err)
		}
		now, err := time.Parse(time.RFC3339Nano, strings.TrimSpace(string(archive.Comment)))
		if err != nil {
			t.Fatal(err)
		}
		disk := store.Memory{}
		for line := range strings.Lines(string(archive.Files[0].Data)) {
			var key, value string
			if _, err := fmt.Sscanf(line, "%q %q", &key, &value); err != nil {
				t.Fatal(err)
			}
			disk[key] = []byte(value)
		}
		if diff := cmp.Diff(string(archive.Files[1].Data), string(contents(t, disk, now, filepath.Base(file) == "format1.txtar"))); diff != "" {
			t.Errorf("%s is read differently:\n%s", file, diff)
		}
	}
}

// writeFormat stops a simulation while it has jobs in every phase.
func writeFormat(t *testing.T, path string) {
	disk, now := faults.Midway(*formatSeed)
	var lines []byte
	for _, key := range disk.Keys(store.Everything, store.EndOfEverything) {
		lines = fmt.Appendf(lines, "%q %q\n", key, disk[key])
	}
	archive := &txtar.Archive{
		Comment: []byte(now.Format(time.RFC3339Nano)),
		Files:   []txtar.File{{Name: "records", Data: lines}, {Name: "contents", Data: contents(t, disk, now, false)}},
	}
	if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
		t.Fatal(err)
	}
}
