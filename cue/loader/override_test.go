package loader

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// These test runtime/spec with the compiler that it is given in the server, and may not import.

func lines[T fmt.Stringer](items []T) string {
	var text []string
	for _, item := range items {
		text = append(text, item.String())
	}
	return strings.Join(text, "\n")
}

func edit(op spec.Op, path, value string) spec.Edit {
	return spec.Edit{Op: op, Path: strings.Split(path, "."), Value: json.RawMessage(value)}
}

func TestDiff(t *testing.T) {
	from := mustCompile(t, `nodes: "n[1-9]": np: 1, queues: {a: {}, b: acl: users: ["x"]}`)
	for source, want := range map[string]string{
		`nodes: {"n[1-4]": np: 1, "n[5-9]": np: 1}, queues: {a: route: [], b: acl: users: ["x"]}`: ``,
		`nodes: {"n[1-4]": np: 1, "n[5-7]": np: 2, m: {}}, queues: {a: max: walltime: 60, b: acl: users: []}`: `+ nodes.m: {"np":"auto"}
~ nodes."n[5-7]".np: 1 -> 2
- nodes."n[8-9]": {"np":1}
+ queues.a.max.walltime: "00:01:00"
~ queues.b.acl.users: ["x"] -> []`,
	} {
		if got := lines(spec.Diff(from, mustCompile(t, source))); got != want {
			t.Errorf("%s:\n%s", source, got)
		}
	}
}

func TestDiffShowsAScriptAsWritten(t *testing.T) {
	const script = `"a <in >out && echo \\u003e"`
	from, to := mustCompile(t, `mom: prologue: script: "true"`), mustCompile(t, `mom: prologue: script: `+script)
	if got := lines(spec.Diff(from, to)); !strings.Contains(got, script) {
		t.Error(got)
	}
}

func TestRemoval(t *testing.T) {
	from := mustCompile(t, `nodes: "n[1-4]": {}, queues: a: {}`)
	for source, want := range map[string]string{
		`nodes: "n[3-4]": {}, queues: b: {}`: "",
		`nodes: n1: np: 2, queues: a: {}`:    "3 of 4 nodes",
		`server: name: "x"`:                  "4 of 4 nodes and every queue",
	} {
		if got := spec.Removal(from, mustCompile(t, source)); got != want {
			t.Errorf("%s: %q", source, got)
		}
	}
}

func TestOverridesFollowTheFiles(t *testing.T) {
	const base = `nodes: "n[1-3]": np: 1, queues: a: {}, `
	files := mustCompile(t, base+`queues: b: {}`)
	inForce, err := files.Apply([]spec.Edit{
		edit(spec.Set, "nodes.n2.np", "4"), edit(spec.Set, "queues.a.default.walltime", "600"), edit(spec.Set, "queues.b.enabled", "false"),
		edit(spec.Create, "queues.z", "{}"), edit(spec.Set, "server.defaultQueue", `"z"`),
	}, asCompiler)
	if err != nil {
		t.Fatal(err)
	}
	overrides := spec.Overrides(files, inForce, nil, "ann", time.Time{})
	for source, want := range map[string]string{
		base + `queues: b: maxRunning: 1, nodes: n4: {}`: ``,
		base:                               `~ queues.b.enabled: true -> false (the files now set this)`,
		base + `queues: b: enabled: false`: `~ queues.b.enabled: true -> false (the files now set this)`,
		base + `queues: {b: {}, z: started: false}`:   `+ queues.z: {"enabled":true,"started":true} (the files now set this)`,
		base + `queues: {b: {}, a: max: walltime: 1}`: `+ queues.a.default.walltime: "00:10:00" (queues.a.default.walltime: the default of 00:10:00 is above the maximum of 00:00:01)`,
	} {
		next := mustCompile(t, source)
		got, kept, dropped := spec.Rebase(overrides, files, next, asCompiler)
		if lines(dropped) != want || len(kept)+len(dropped) != 5 || len(spec.Diff(next, got)) != len(kept) {
			t.Errorf("%s\ndropped %s\nkept %s", source, lines(dropped), lines(kept))
		}
	}

	back, err := inForce.Apply([]spec.Edit{edit(spec.Set, "nodes.n2.np", "1")}, asCompiler)
	if err != nil {
		t.Fatal(err)
	}
	if left := spec.Overrides(files, back, overrides, "bob", time.Time{}); len(left) != 4 || left[0].By != "ann" {
		t.Errorf("after going back to the files' value: %+v", left)
	}
}
