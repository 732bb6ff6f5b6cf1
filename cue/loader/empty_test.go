package loader

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestAnEmptyListSurvivesTheStoreAnEditAndExport(t *testing.T) {
	compile := func(files spec.Files) (*spec.Spec, []spec.Finding) { return Compile(files) }
	compiled := func(text string) *spec.Spec {
		s, findings := Compile(spec.Files{"a.cue": []byte(text)})
		if s == nil {
			t.Fatalf("%s: %v", text, findings)
		}
		return s
	}
	const base = "package cluster\nnodes: n1: np: 1\nqueues: q: {}\n%s: {%s}"
	for block, fields := range map[string][]string{
		"accounts: x": {"users", "groups"}, "users: u": {"allowQOS", "onlyQOS", "partitions"},
		"queues: q": {"hosts", "onlyQOS"}, "queues: q: acl": {"users"}, "reservations: r": {"hosts", "days"},
	} {
		for _, field := range fields {
			absent, empty := compiled(fmt.Sprintf(base, block, "")), compiled(fmt.Sprintf(base, block, field+": []"))
			var stored spec.Spec
			data, _ := json.Marshal(empty)
			if err := json.Unmarshal(data, &stored); err != nil {
				t.Fatal(err)
			}
			edited, err := empty.Apply(nil, compile)
			if err != nil {
				t.Fatal(err)
			}
			exported, err := Format(empty)
			if err != nil {
				t.Fatal(err)
			}
			for how, s := range map[string]*spec.Spec{"compiled": empty, "stored": &stored, "edited": edited, "exported": compiled(string(exported))} {
				if changes := spec.Diff(absent, s); len(changes) != 1 || string(changes[0].New) != "[]" {
					t.Errorf("%s: %s: [], %s, differs from no list by %v", block, field, how, changes)
				}
			}
		}
	}
}
