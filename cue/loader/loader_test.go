package loader

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

const small = `package cluster

// Zoë's cluster.
server: {hosts: ["head"], defaultQueue: "batch"}
nodes: "n[01-04]": {np: 8, mem: "32gb", properties: ["general"]}
queues: batch: {neednodes: ["general"], default: walltime: "1:00:00"}
`

func mustCompile(t testing.TB, source string) *spec.Spec {
	t.Helper()
	s, findings := Compile(spec.Files{"c.cue": []byte(source)})
	if s == nil {
		t.Fatalf("%v\nin:\n%s", findings, source)
	}
	return s
}

func asJSON(s *spec.Spec) string {
	data, _ := json.MarshalIndent(s, "", " ")
	return string(data)
}

func TestDefaults(t *testing.T) {
	s := mustCompile(t, small)
	const want = `{"name":"head","hosts":["head"],"port":15001,"defaultQueue":"batch","scheduling":true,"queryOtherJobs":true,` +
		`"qmgrEdits":true,"maxArraySize":1000000,"keepCompleted":"00:05:00","keepHistory":"720:00:00","killDelay":"00:00:02",` +
		`"nodeDownAfter":"00:00:20","nodeLostAfter":"00:05:00","maxStartFailures":3}`
	if got, _ := json.Marshal(s.Server); string(got) != want {
		t.Errorf("server is %s", got)
	}
	if q := s.Queues["batch"]; !q.Enabled || !q.Started || q.Default.Walltime != 3600 || q.ACL.Users != nil {
		t.Errorf("batch is %+v", q)
	}
}

func TestTheLanguageIsAvailable(t *testing.T) {
	s, findings := Compile(spec.Files{
		"a.cue": []byte("package cluster\nimport \"list\"\nfor i in list.Range(1, 3, 1) {nodes: \"n\\(i)\": {mem: _mem}}\nqueues: a: #Queue & {}"),
		"b.cue": []byte("package cluster\n_mem: 2Gi\nnodes: [string]: np: *4 | int\nnodes: n2: np: 6\nqueues: [string]: started: *false | bool"),
	})
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	if n1, n2 := s.Nodes["n1"], s.Nodes["n2"]; n1.NP != 4 || n2.NP != 6 || n1.Mem.Bytes() != 2<<30 {
		t.Errorf("the nodes are %+v", s.Nodes)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	want := asJSON(mustCompile(t, small))
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(small)
	for name, source := range map[string]string{
		"CRLF":              strings.ReplaceAll(small, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(small, "\n", "\r"),
		"byte-order mark":   "\ufeff" + small,
		"UTF-16":            utf16,
		"Latin-1 comment":   strings.ReplaceAll(small, "ë", "\xeb"),
		"no final newline":  strings.TrimSpace(small),
		"no package clause": strings.TrimPrefix(small, "package cluster"),
		"upper-case unit":   strings.ReplaceAll(small, "32gb", "32 GB"),
	} {
		if diff := cmp.Diff(want, asJSON(mustCompile(t, source))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestReadTakesOnlyTheUsersFiles(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a.cue", "schema.cue", ".hidden.cue", "a.cue~", "a.cue.swp", "README"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("package cluster"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("nowhere", filepath.Join(dir, ".#a.cue")); err != nil {
		t.Fatal(err)
	}
	if files, err := Read(dir); err != nil || fmt.Sprint(files.Names()) != "[a.cue schema.cue]" {
		t.Errorf("read %v, %v", files.Names(), err)
	}
	if err := syscall.Mkfifo(filepath.Join(dir, "pipe.cue"), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(dir); err == nil || !strings.Contains(err.Error(), "pipe.cue is not a regular file") {
		t.Errorf("with a pipe: %v", err)
	}
}

func TestLimits(t *testing.T) {
	many := spec.Files{}
	for i := range spec.MaxFiles + 1 {
		many[fmt.Sprint(i, ".cue")] = nil
	}
	one := func(source string) spec.Files { return spec.Files{"c.cue": []byte("package cluster\n" + source)} }
	for _, c := range []struct {
		files spec.Files
		want  string
	}{
		{many, "at most 1000 files"},
		{spec.Files{"c.cue": bytes.Repeat([]byte(" "), spec.MaxFileBytes+1)}, "and 4 MiB"},
		{spec.Files{"../c.cue": nil}, "not the name of a .cue file"},
		{spec.Files{}, "no .cue files"},
		{one("_x: " + strings.Repeat("[", 500) + strings.Repeat("]", 500)), "nested more than"},
		{one("_x: " + strings.Repeat("{a:", 500_000)), "nest"},
		{one(`nodes: {"a[1-60000]": {}, "b[1-60000]": {}}`), "more than 100000 nodes"},
	} {
		if s, findings := Compile(c.files); s != nil || !strings.Contains(findings.Error(), c.want) {
			t.Errorf("want %q, got %.300v", c.want, findings)
		}
	}
}

func TestARunawayEvaluationIsGivenUp(t *testing.T) {
	var stop atomic.Bool
	defer stop.Store(true)
	s, findings := budget{time.Millisecond, 1 << 40}.within(spec.Files{"c.cue": nil}, func() (*spec.Spec, Findings) {
		for !stop.Load() {
			_ = asJSON(new(spec.Spec))
		}
		return new(spec.Spec), nil
	})
	if s != nil || !strings.Contains(findings.Error(), "c.cue:1:1: evaluating the files takes more than") {
		t.Errorf("got %v", findings)
	}
}

// checkRoundTrips holds a configuration to what export and qmgr rely on.
func checkRoundTrips(t *testing.T, s *spec.Spec) {
	t.Helper()
	text, err := Format(s)
	if err != nil {
		t.Fatal(err)
	}
	if changes := spec.Diff(s, mustCompile(t, string(text))); changes != nil {
		t.Errorf("formatted, it changes by %v:\n%s", changes, text)
	}
	if same, err := s.Apply(nil, asCompiler); err != nil || spec.Diff(s, same) != nil {
		t.Errorf("its JSON does not compile to itself: %v", err)
	}
}

func asCompiler(files spec.Files) (*spec.Spec, []spec.Finding) { return Compile(files) }

func TestEveryExampleIsClean(t *testing.T) {
	loaded := 0
	err := filepath.WalkDir("../../examples", func(dir string, d fs.DirEntry, err error) error {
		if err != nil || !d.IsDir() {
			return err
		}
		files, err := Read(dir)
		if len(files) == 0 {
			return err
		}
		loaded++
		if s, findings := Compile(files); len(findings) > 0 {
			t.Error(findings.In(dir))
		} else {
			checkRoundTrips(t, s)
		}
		return nil
	})
	if err != nil || loaded == 0 {
		t.Errorf("loaded %d examples: %v", loaded, err)
	}
}

func TestTheManualsExamplesAreClean(t *testing.T) {
	// An example with no package clause is meant to be pasted into a cluster.
	const around = `package cluster
server: {name: "lab", defaultQueue: "batch"}
nodes: "n[01-22]": np: 8
queues: {batch: {}, debug: {}}
`
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatal(pages, err)
	}
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		guide := ""
		for _, block := range strings.Split(string(text), "```cue\n")[1:] {
			source, _, _ := strings.Cut(block, "```")
			if filepath.Base(page) == "accounts.md" { // each of its steps adds to the last
				guide += source
				source = guide
			}
			if !strings.HasPrefix(source, "package ") {
				source = around + source
			}
			if s, findings := Compile(spec.Files{"c.cue": []byte(source)}); len(findings) > 0 {
				t.Errorf("%s: %v\nin:\n%s", page, findings, source)
			} else {
				checkRoundTrips(t, s)
			}
		}
	}
}

func TestFormatIsShort(t *testing.T) {
	s := mustCompile(t, `package cluster
server: {name: "head", hosts: ["head"], port: 15001, scheduling: false, managers: []}
nodes: {n1: np: 2, n2: np: 2, n3: np: 2, "if": {np: "auto"}}
queues: {batch: enabled: true, "a-b": {acl: users: [], killDelay: 0, max: {walltime: 60, mem: "1GB"}}}
usecp: [{host: "*", from: "/a\\(b)", to: "/b"}]
`)
	const want = `package cluster

server: {hosts: ["head"], scheduling: false}

nodes: {
	if: {}
	"n[1-3]": np: 2
}

queues: {
	"a-b": {max: {walltime: "00:01:00", mem: "1gb"}, acl: users: [], killDelay: "00:00:00"}
	batch: {}
}

usecp: [{from: "/a\\(b)", to: "/b"}]
`
	if got, err := Format(s); err != nil || string(got) != want {
		t.Errorf("%v\n%s", err, got)
	}
	checkRoundTrips(t, s)
}

func BenchmarkTenThousandNodes(b *testing.B) {
	var ranges, each strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&each, "nodes: x%d: {np: 8, mem: \"32gb\", properties: [\"general\"]}\n", i)
		if i < 10 {
			fmt.Fprintf(&ranges, "nodes: \"r%dn[0001-1000]\": {np: 8, mem: \"32gb\", properties: [\"general\"]}\n", i)
		}
	}
	for name, nodes := range map[string]string{"in ranges": ranges.String(), "one by one": each.String()} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				mustCompile(b, small+nodes)
			}
		})
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(small)
	f.Add("package cluster\nnodes: {if _x {a: {}}}\n_x: bool\nusecp: [{}, 1]\nqueues: [string]: route: [\"a\"]")
	f.Fuzz(func(t *testing.T, source string) {
		s, findings := Compile(spec.Files{"c.cue": []byte(source)})
		for _, f := range findings {
			if f.File != "c.cue" || f.Line < 1 || f.Column < 1 || strings.Contains(f.Message, "\n") {
				t.Errorf("a finding without a place, or of several lines: %q", f)
			}
		}
		if s != nil {
			checkRoundTrips(t, s)
		}
	})
}
