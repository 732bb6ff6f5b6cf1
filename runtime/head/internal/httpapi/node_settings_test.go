package httpapi_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestANodesHooksReachOnlyItAndManagers(t *testing.T) {
	config := headtest.Spec()
	own := &spec.NodeMom{Mom: spec.Mom{Prologue: &spec.Hook{Script: "hunter2"}}}
	config.Nodes = map[string]spec.Node{"n1": {NP: 1, Mom: own}, "n2": {NP: 1}}
	r := headtest.New(t, config)
	hasHook := func(value any) bool {
		text, err := json.Marshal(value)
		headtest.Must(t, err)
		return strings.Contains(string(text), "hunter2")
	}
	for node, want := range map[string]bool{"n1": true, "n2": false} {
		if hasHook(r.Order(r.Session(node), func(o link.Order) bool { return o.Config != nil })) != want {
			t.Errorf("the hook reaches %s: want %v", node, want)
		}
	}

	// The rig compiles anything to the spec that it was started with, and loads the stored one.
	// The override of a deleted node holds all that the node was.
	edited := *config
	r.Stop()
	headtest.Must(t, r.Start(&edited))
	edited.Nodes = map[string]spec.Node{"n2": {NP: 1}}
	alice := r.As("alice", "login")
	check := func(path string, client *api.Client, want bool) {
		answer, err := api.Get[json.RawMessage](t.Context(), client, path)
		headtest.Must(t, err)
		if hasHook(answer) != want {
			t.Errorf("%s shows the hook: want %v", path, want)
		}
	}
	check("/v1/config/settings", alice, false)
	headtest.Must(t, headtest.Ask(r.Root, "POST", "/v1/config/edits", `{"edits": [{"op": "unset", "path": ["nodes", "n1"]}]}`))
	check("/v1/status", r.Root, true)
	check("/v1/status", alice, false)
	check("/v1/cluster", alice, false)
}
