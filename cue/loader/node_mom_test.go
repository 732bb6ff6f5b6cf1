package loader

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

const siteWithMom = `package cluster
queues: batch: {}
usecp: [{from: "/home", to: "/home"}]
mom: {
	tmpDir: "/site", writeInPlace: true
	environment: {A: "site", B: "site", "C.D": "site"}
	prologue: {script: "site", timeout: 7}
	epilogue: script: "site"
	healthChecks: {disk: script: "site", nhc: path: "/nhc"}
}
`

func compileNodes(nodes string) (*spec.Spec, Findings) {
	return Compile(spec.Files{"c.cue": []byte(siteWithMom + nodes)})
}

func mustCompileNodes(t testing.TB, nodes string) *spec.Spec {
	t.Helper()
	s, findings := compileNodes(nodes)
	if s == nil {
		t.Fatal(findings)
	}
	return s
}

func TestNodesMergeTheirSettingsOverTheSites(t *testing.T) {
	s := mustCompileNodes(t, `nodes: plain: mom: environment: {}
nodes: "gpu[1-4]": {usecp: [], mom: {
	tmpDir: "/nvme", writeInPlace: false
	environment: B: "gpu"
	prologue: path: "/gpu"
	healthChecks: xid: script: "gpu"
	without: ["epilogue", "healthChecks.nhc", "environment.C.D"]
}}`)
	want, findings := Compile(spec.Files{"c.cue": []byte(`package cluster
mom: {
	tmpDir: "/nvme", environment: {A: "site", B: "gpu"}, prologue: path: "/gpu"
	healthChecks: {disk: script: "site", xid: script: "gpu"}
}`)})
	if want == nil {
		t.Fatal(findings)
	}
	exported, err := Format(s)
	if err != nil {
		t.Fatal(err)
	}
	again, findings := Compile(spec.Files{"c.cue": exported})
	if again == nil {
		t.Fatal(findings)
	}
	edited, err := s.Apply(nil, func(f spec.Files) (*spec.Spec, []spec.Finding) { return Compile(f) })
	if err != nil {
		t.Fatal(err)
	}
	site := mustCompileNodes(t, "").Mom
	for how, s := range map[string]*spec.Spec{"compiled": s, "exported": again, "edited": edited} {
		gpu, plain := s.Nodes["gpu[1-4]"], s.Nodes["plain"]
		if got := s.MomOf(&gpu); !reflect.DeepEqual(got, want.Mom) {
			t.Errorf("%s: gpu has %+v", how, got)
		}
		if got := s.MomOf(&plain); !reflect.DeepEqual(got, site) {
			t.Errorf("%s: plain has %+v", how, got)
		}
		if len(s.UsecpOf(&gpu)) != 0 || len(s.UsecpOf(&plain)) != 1 {
			t.Errorf("%s: the rules are %v and %v", how, s.UsecpOf(&gpu), s.UsecpOf(&plain))
		}
	}
}

func TestNodeSettingsAreLintedAndKeptPrivate(t *testing.T) {
	many := fmt.Sprintf(`_s: %q, for a in [1, 2, 3] for b in [1, 2, 3] {nodes: "n\(a)\(b)": mom: prologue: script: _s}`, strings.Repeat("x", 250<<10))
	for source, want := range map[string]string{
		`nodes: n: mom: tmpDir: "hunter2"`:                           `nodes.n.mom.tmpDir: "hunter2" is not`,
		`nodes: n: mom: prologue: {}`:                                "nodes.n.mom.prologue: give either script or path",
		`nodes: n: mom: healthChecks: a: {script: "x", interval: 0}`: "at least one second",
		`nodes: n: mom: without: ["healthChecks.nch"]`:               `did you mean "healthChecks.nhc"`,
		`nodes: n: mom: without: ["prologue.script"]`:                "no such setting",
		`nodes: n: mom: without: ["login"]`:                          "cannot differ by node",
		`nodes: n: mom: login: "jobsOnly"`:                           "nodes.n.mom.login: ",
		`nodes: n: mom: prologue: script: "hunter2", nodes: n: 4`:    "conflicting values",
		`nodes: n: prologue: script: "hunter2" & "x"`:                "conflicting values",
		many: "more than 2 MiB",
	} {
		s, findings := compileNodes(source)
		found := false
		for _, f := range findings {
			found = found || f.Block == "mom" && strings.Contains(f.Message, want)
			if f.Block != "mom" && strings.Contains(f.Message, "hunter2") {
				t.Errorf("%.80s: everybody would see %s", source, f)
			}
		}
		if s != nil || !found {
			t.Errorf("%.80s: want %q, got %v", source, want, findings)
		}
	}
}

func TestChangesOfNodeSettings(t *testing.T) {
	from := mustCompileNodes(t, `nodes: {"n[1-4]": {}, old: {np: 2, mom: environment: PIN: "hunter2"}}`)
	to := mustCompileNodes(t, `nodes: {"n[1-2]": {usecp: [], mom: environment: PIN: "hunter2"}, "n[3-4]": {}}`)
	var full, public []string
	for _, c := range spec.Diff(from, to) {
		full = append(full, c.String())
		public = append(public, c.Public().String())
	}
	want := []string{`+ nodes."n[1-2]".usecp: []`, `+ nodes."n[1-2]".mom.environment.PIN: "(withheld)"`, `- nodes.old: {"np":2}`}
	if diff := cmp.Diff(want, public); diff != "" {
		t.Error(diff)
	}
	if strings.Count(strings.Join(full, ""), "hunter2") != 2 {
		t.Errorf("a manager sees %q", full)
	}
	nodes, _ := json.Marshal(to.PublicNodes())
	if strings.Contains(string(nodes), "hunter2") {
		t.Errorf("everybody sees %s", nodes)
	}
}

// BenchmarkDiffOfNodeSettings has 10,000 nodes whose hook of 200 kB changes.
func BenchmarkDiffOfNodeSettings(b *testing.B) {
	nodes := `nodes: "n[1-10000]": mom: {environment: B: "x", without: ["healthChecks.nhc"], prologue: script: %q}`
	from := mustCompileNodes(b, fmt.Sprintf(nodes, strings.Repeat("a", 200_000)))
	to := mustCompileNodes(b, fmt.Sprintf(nodes, strings.Repeat("b", 200_000)))
	b.ReportAllocs()
	for b.Loop() {
		spec.Diff(from, to)
	}
}
