package report

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

var today = time.Date(2026, 3, 20, 12, 0, 0, 0, time.UTC)

func ended(user, more string) string {
	return "03/01/2026 10:00:00;E;1.lab;user=" + user + " group=staff queue=batch etime=1000 start=2800 Exit_status=0 " +
		"resources_used.cput=3600 resources_used.walltime=02:00:00 " + more + "\n"
}

func books() fstest.MapFS {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, ended("bob", "total_execution_slots=1 Exit_status=271"))
	w.Close()
	return fstest.MapFS{
		"20260228": {Data: []byte(ended("old", ""))},
		"20260301": {Data: []byte("03/01/2026 09:00:00;Q;1.lab;queue=batch\n" +
			ended("alice", "account=physics total_execution_slots=8 Resource_List.nodes=2:ppn=4:gpus=1"))},
		"20260310.gz": {Data: packed.Bytes()},
		// As an older TORQUE wrote it, and an editor saved it.
		"20260320": {Data: []byte("\uFEFF" + strings.ReplaceAll(ended("alice", "Resource_List.nodes=1:ppn=2 resources_used.cput=01:00:00")+"\n", "\n", "\r\n"))},
		"20260321": {Data: []byte(ended("tomorrow", ""))},
		"notes":    {Data: []byte("not a day")},
	}
}

func TestSums(t *testing.T) {
	got, err := Make(t.Context(), books(), new(spec.Policy), api.ReportQuery{By: []string{"account", "user"}}, "", today)
	want := api.Report{
		ReportQuery: api.ReportQuery{From: "2026-03-01", To: "2026-03-20", By: []string{"account", "user"}},
		Rows: []api.ReportRow{
			{Names: []string{"physics", "alice"}, Runs: 1, ProcHours: 16, CPUHours: 1, GPUHours: 4, WaitHours: 0.5, Charge: 16, WastedProcHours: 15},
			{Names: []string{"", "alice"}, Runs: 1, ProcHours: 4, CPUHours: 1, WaitHours: 0.5, Charge: 4, WastedProcHours: 3},
			{Names: []string{"", "bob"}, Runs: 1, Failed: 1, ProcHours: 2, CPUHours: 1, WaitHours: 0.5, Charge: 2, WastedProcHours: 1},
		},
		Total: api.ReportRow{Runs: 3, Failed: 1, ProcHours: 22, CPUHours: 3, GPUHours: 4, WaitHours: 1.5, Charge: 22, WastedProcHours: 19},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestOnlyOneUser(t *testing.T) {
	got, err := Make(t.Context(), books(), new(spec.Policy), api.ReportQuery{By: []string{"group"}}, "bob", today)
	if err != nil || got.Total.ProcHours != 2 {
		t.Error(got, err)
	}
}

func TestDamageIsCountedOrRefused(t *testing.T) {
	files := fstest.MapFS{"20260302": {Data: []byte(ended("a", "") + "scribble\n" + ended("a", "start=soon") + ended("a", "")[:50])}}
	got, err := Make(t.Context(), files, new(spec.Policy), api.ReportQuery{}, "", today)
	if err != nil || got.Total.Runs != 1 || got.Damaged != 3 || got.FirstDamaged != "20260302:2" {
		t.Error(got, err)
	}
	files["20260303.gz"] = &fstest.MapFile{Data: books()["20260310.gz"].Data[:40]}
	if _, err := Make(t.Context(), files, new(spec.Policy), api.ReportQuery{}, "", today); err == nil || !strings.Contains(err.Error(), "20260303.gz") {
		t.Errorf("a cut archive gives %v", err)
	}
}

func TestARotatedDayCountsEachRunOnce(t *testing.T) {
	zipped := books()["20260310.gz"].Data
	bob, alice := ended("bob", "total_execution_slots=1 Exit_status=271"), ended("alice", "")
	for name, c := range map[string]struct {
		files   map[string]string
		damaged int
	}{
		"compressed":        {files: map[string]string{"20260310.gz": string(zipped), "20260310": alice}},
		"compressed, kept":  {files: map[string]string{"20260310.gz": string(zipped), "20260310": bob + alice}},
		"being compressed":  {files: map[string]string{"20260310.gz": string(zipped[:len(zipped)-20]), "20260310": bob + alice}, damaged: 1},
		"numbered":          {files: map[string]string{"20260310.2.gz": string(zipped), "20260310.1": alice, "20260310": ""}},
		"dated":             {files: map[string]string{"20260310-20260311.gz": string(zipped), "20260310-2026-03-12": alice}},
		"glued to a stamp":  {files: map[string]string{"20260310": bob + "03/01/20" + alice}, damaged: 1},
		"glued to a record": {files: map[string]string{"20260310": bob + "03/01/2026 09:00:00;Q;1.lab;que" + alice}},
		"after zeros":       {files: map[string]string{"20260310": bob + "\x00\x00" + alice}, damaged: 1},
	} {
		files := fstest.MapFS{}
		for name, text := range c.files {
			files[name] = &fstest.MapFile{Data: []byte(text)}
		}
		got, err := Make(t.Context(), files, new(spec.Policy), api.ReportQuery{}, "", today)
		if err != nil || got.Total.Runs != 2 || len(got.Rows) != 2 || got.Damaged != c.damaged {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestAnUnreadableCompressionIsRefused(t *testing.T) {
	files := fstest.MapFS{"20260310.xz": {Data: []byte("\xfd7zXZ\x00")}}
	if _, err := Make(t.Context(), files, new(spec.Policy), api.ReportQuery{}, "", today); err == nil || !strings.Contains(err.Error(), "20260310.xz: xz") {
		t.Error(err)
	}
}

func TestBadQueries(t *testing.T) {
	for want, q := range map[string]api.ReportQuery{
		`"03/01/2026" is not a day`: {From: "03/01/2026"},
		`"2026-02-30" is not a day`: {To: "2026-02-30"},
		"is after the last":         {From: "2026-04-01"},
		`by "node"`:                 {By: []string{"node"}},
		"at most once":              {By: []string{"user", "user"}},
	} {
		if _, err := Make(t.Context(), books(), new(spec.Policy), q, "", today); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gives %v, want %s", q, err, want)
		}
	}
}

func BenchmarkHundredThousandRuns(b *testing.B) {
	line := ended("alice", "jobname=simulation ctime=1000 qtime=1000 start_count=1 owner=alice@head exec_host=n1/0-3 Resource_List.nodes=1:ppn=4 "+
		"Resource_List.walltime=04:00:00 Resource_List.nodect=1 session=1 total_execution_slots=4 unique_node_count=1 end=9000 resources_used.mem=1kb")
	files := fstest.MapFS{"20260302": {Data: []byte(strings.Repeat(line, 100_000))}}
	for b.Loop() {
		if r, err := Make(b.Context(), files, new(spec.Policy), api.ReportQuery{}, "", today); err != nil || r.Total.Runs != 100_000 {
			b.Fatal(r, err)
		}
	}
}
