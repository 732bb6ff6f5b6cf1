package accounting

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachRecordOnceWhereverTheCrashFalls(t *testing.T) {
	const earlier = "0;Q;0.lab;queue=batch\n"
	var held []Entry
	text := ""
	for i, kind := range "QSE" {
		line := fmt.Sprintf("1;%c;1.lab;queue=batch\n", kind)
		held, text = append(held, Entry{fmt.Sprint(i), Record{"20261225", line}}), text+line
	}
	for written := range len(text) + 1 {
		dir := t.TempDir()
		path := filepath.Join(dir, "20261225")
		must(t, os.WriteFile(path, []byte(earlier+text[:written]), 0o600))
		files, err := Open(dir, held)
		must(t, err)
		must(t, files.Append(nil))
		if got, _ := os.ReadFile(path); string(got) != earlier+text {
			t.Fatalf("crash after %d bytes left:\n%s", written, got)
		}
	}
}

func TestRecordsWaitOutAFailedWrite(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "day")
	files, err := Open(dir, nil)
	must(t, err)
	must(t, os.Mkdir(path, 0o700))
	if files.Append([]Entry{{"1", Record{"day", "one\n"}}}) == nil {
		t.Fatal("wrote to a folder")
	}
	if key, _ := files.Sync(); key != "" {
		t.Fatalf("let the store drop %s, which is in no file", key)
	}
	must(t, os.Remove(path))
	must(t, files.Append([]Entry{{"2", Record{"day", "two\n"}}}))
	key, err := files.Sync()
	if got, _ := os.ReadFile(path); key != "2" || err != nil || string(got) != "one\ntwo\n" {
		t.Fatalf("key %q, error %v, file %q", key, err, got)
	}
}

func TestUserTextForgesNoField(t *testing.T) {
	j := &job.Job{
		Owner: "alice", Options: job.Options{Name: "a;b", Account: "x user=bob\n01/01/2026"},
		Attempt: &job.Attempt{Parts: []job.Part{{Share: job.Share{Node: "n1", Slots: idset.Of(0)}}}, Result: &job.Result{}},
	}
	line := Book{"lab", time.Now()}.Ended(j).Line
	if strings.Count(line, ";") != 3 || strings.Count(line, "\n") != 1 || strings.Contains(line, " user=") {
		t.Fatal(line)
	}
}

func TestARecordKeepsItsOrderWhenTheClockStepsBack(t *testing.T) {
	for _, c := range []struct {
		created, eligible, started, now int64
		want                            string
	}{
		{1000, 1100, 1200, 1265, "ctime=1000 qtime=1000 etime=1100 start=1200 end=1260"},
		{1000, 1100, 1200, 1230, "ctime=1000 qtime=1000 etime=1100 start=1200 end=1260"},
		{1000, 1100, 1200, 500, "ctime=1000 qtime=1000 etime=1100 start=1200 end=1260"},
		{1000, 1100, 500, 560, "ctime=500 qtime=500 etime=500 start=500 end=560"},
		{1000, 900, 1200, 1260, "ctime=1000 qtime=1000 etime=1000 start=1200 end=1260"},
	} {
		j := &job.Job{
			Created: time.Unix(c.created, 0), Queued: time.Unix(c.created, 0), Eligible: time.Unix(c.eligible, 0),
			Attempt: &job.Attempt{Started: time.Unix(c.started, 0), Parts: []job.Part{{Usage: job.Usage{Wall: time.Minute}}}, Result: &job.Result{}},
		}
		line := Book{"lab", time.Unix(c.now, 0)}.Ended(j).Line
		for field := range strings.FieldsSeq(c.want) {
			if !strings.Contains(line, " "+field+" ") {
				t.Errorf("no %s in %s", field, line)
			}
		}
		if stamp, err := time.ParseInLocation(stampLayout, line[:len(stampLayout)], time.Local); err != nil || stamp.Unix() < c.started+60 {
			t.Errorf("written before its end: %s", line)
		}
	}
}
