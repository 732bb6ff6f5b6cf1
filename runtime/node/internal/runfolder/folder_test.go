package runfolder

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func always() bool { return true }

func element(t *testing.T) *Order {
	// Longer than a socket's address can be.
	parent := filepath.Join(t.TempDir(), strings.Repeat("x", 200))
	if err := os.Mkdir(parent, 0o755); err != nil {
		t.Fatal(err)
	}
	j := &job.Job{ID: job.NewID(7).Element(2), WorkDir: "/w/$USER", Attempt: &job.Attempt{Number: 3, Parts: make([]job.Part, 1)}}
	o := &Order{Version: Version, Start: link.Start{Job: j}, Server: "lab"}
	o.Folder = In(parent, StoreTag("store"), o.Key())
	return o
}

func TestAnAttemptIsClaimedOnce(t *testing.T) {
	o := element(t)
	parent := filepath.Dir(string(o.Folder))
	if _, err := o.Folder.Claim([]byte("{}"), "", new(Reserve), func() bool { return false }); err == nil {
		t.Fatal("claimed for a mom that has gone")
	}
	claim, err := o.Folder.Claim([]byte("{}"), "", new(Reserve), always)
	if err != nil {
		t.Fatal(err)
	}
	if c, err := o.Folder.Dial(Request{}); err != nil || !o.Folder.Live() {
		t.Fatalf("the supervisor is not found: %v", err)
	} else {
		c.Close()
	}
	if _, err := o.Folder.Claim([]byte("{}"), "", new(Reserve), always); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second claim: %v", err)
	}
	claim.Release()
	if _, err := o.Folder.Claim([]byte("{}"), "", new(Reserve), always); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a claim after the supervisor's death: %v", err)
	}
	if _, ended := o.Folder.End(); ended || o.Folder.Live() {
		t.Error("the attempt does not look lost")
	}
	folders, err := List(parent)
	if err != nil || len(folders) != 1 {
		t.Fatalf("listed %v, %v", folders, err)
	}
	if store, key, _ := folders[0].Attempt(); store != StoreTag("store") || key != o.Key() {
		t.Errorf("the name says %s %v", store, key)
	}
}

// The files of version 1, as a supervisor that outlives an upgrade leaves them.
func TestVersion1StaysReadable(t *testing.T) {
	f := Folder(filepath.Join(t.TempDir(), "7-2.1.0a1b2c3d"))
	const record = `{"version":1,"folder":"/runs/7-2.1.0a1b2c3d","job":{"id":"7[2]","name":"a-2","stdout":{"host":"h","path":"/o"},"attempt":{"number":1}},"user":{"name":"u","gid":5},"local":true,"socket":"/s","later":1}
{"job":"7[2]","attempt":1,"stage":3,"result":{"cause":"ended","status":7},"hasFiles":true}
{"job":"7[2]","stage":4,"resu`
	if err := errors.Join(os.Mkdir(string(f), 0o700), os.WriteFile(f.File("record.jsonl"), []byte(record), 0o600)); err != nil {
		t.Fatal(err)
	}
	o, err := f.Order()
	if err != nil || o.User.GID != 5 || o.DefaultName(Stderr) != "a.e7-2" || !o.HasFiles() {
		t.Errorf("order %+v, %v", o, err)
	}
	if want := (JobOptions{AddBinToPath: true, Socket: "/s", HomeOptional: true, ReplaceNologin: true, SkipMissingHooks: true}); o.JobOptions != want {
		t.Errorf("a local order has the options %+v", o.JobOptions)
	}
	end, ok := f.End()
	if !ok || end.Stage != job.Exited || end.Result.Exit.Code != 7 || !end.HasFiles {
		t.Fatalf("with a torn last line the end is %+v", end)
	}
	end.Stage = job.Finished
	if err := f.Record(end); err != nil {
		t.Fatal(err)
	}
	if end, _ := f.End(); end.Stage != job.Finished {
		t.Errorf("after a torn line the end is %+v", end)
	}
}

func TestASpareKeepsNothingOfItsLastAttempt(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	claim := func(o *Order, spare Folder) {
		text, _ := json.Marshal(o)
		c, err := o.Folder.Claim(text, spare, new(Reserve), always)
		check(err)
		c.Release()
	}
	first := element(t)
	claim(first, "")
	check(errors.Join(first.Folder.Write(Script, []byte("a long script"), 0o777), first.Folder.Write(Stdout, nil, 0o600),
		first.Folder.Record(link.Progress{Key: first.Key(), Stage: job.Exited, Result: &job.Result{Cause: job.ScriptEnded}})))
	record, err := os.ReadFile(first.Folder.File(recordFile))
	check(err)
	spare, err := first.Folder.Retire()
	check(err)

	next := element(t)
	next.Job.ID = next.Job.ID.Element(3)
	next.Folder = In(filepath.Dir(string(spare)), StoreTag("store"), next.Key())
	claim(next, spare)
	check(next.Folder.Write(Script, []byte("short"), 0o700))
	if script, _ := os.ReadFile(next.Folder.File(Script)); string(script) != "short" {
		t.Errorf("the script is %q", script)
	}
	for _, path := range []string{next.Folder.File(Stdout), string(spare)} {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s is still there", path)
		}
	}
	if o, err := next.Folder.Order(); err != nil || o.Key() != next.Key() {
		t.Errorf("the order is %+v, %v", o, err)
	}

	// After a power cut the folder may have its new name and its old content.
	check(next.Folder.Write(recordFile, record, 0o600))
	if end, ended := next.Folder.End(); ended {
		t.Errorf("the attempt has taken the end of another: %+v", end)
	}
	if o, err := next.Folder.Order(); err == nil {
		t.Errorf("the attempt has taken the order of another: %+v", o)
	}
}

func TestATaskIsClaimedOnce(t *testing.T) {
	f := Folder(t.TempDir())
	if err := errors.Join(f.ClaimTask("a"), f.ClaimTask("b")); err != nil {
		t.Fatal(err)
	}
	if err := f.ClaimTask("a"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second claim: %v", err)
	}
}

func TestExpand(t *testing.T) {
	o := element(t)
	o.User.Name, o.User.Home = "alice", "/home/alice"
	o.Payload.Variables = [][]byte{[]byte("V=$HOME"), []byte("PBS_JOBID=stale")}
	for path, want := range map[string]string{
		"$HOME/x.$PBS_JOBID":     "/home/alice/x.7[2].lab",
		"/w/$USER/${USER}_a":     "/w/$USER/alice_a",
		"$PBS_O_WORKDIR/o":       "/w/$USER/o",
		"/$V":                    "/$HOME",
		"/$$ ${ $(id) ${X} $X $": "/$$ ${ $(id) ${X} $X $",
		"rel.$PBS_ARRAYID":       "/d/rel.2",
	} {
		if got := o.Expand(path, "/d"); got != want {
			t.Errorf("%s gives %s, want %s", path, got, want)
		}
	}
}

func TestShellForThisNode(t *testing.T) {
	o := element(t)
	o.User.Shell, o.Job.Attempt.Parts[0].Node = "/bin/own", "n1"
	for list, want := range map[string]string{"": "/bin/own", "/a": "/a", "/a@n2": "/bin/own", "/a@n1,/b": "/a", "/b,/a@n1": "/a"} {
		if o.Job.Shell = list; o.Shell() != want {
			t.Errorf("-S %s gives %s, want %s", list, o.Shell(), want)
		}
	}
}
