package schema

import (
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/parser"
)

// This is what cue vet does with a folder that torsion init has written.
func TestForEditorsJudgesAUsersFile(t *testing.T) {
	for source, valid := range map[string]bool{
		`server: hosts: ["head"], nodes: "n[1-2]": {np: 2}, queues: batch: {}`: true,
		`_mine: 4, nodes: [string]: np: *_mine | int, nodes: n1: {}, mom: {}`:  true,
		`usecp: [{from: "/home", to: "/home"}], scheduler: weights: {qos: 3}`:  true,
		`queue: batch: {}`:                  false,
		`nodes: n1: cpus: 4`:                false,
		`queues: batch: max: waltime: "60"`: false,
		`scheduler: policy: "esay"`:         false,
		`usecp: [{from: "/home"}]`:          false,
	} {
		instance := &build.Instance{PkgName: "cluster"}
		instance.Files = append(instance.Files, must(parser.ParseFile(EditorFile, ForEditors())), must(parser.ParseFile("c.cue", "package cluster\n"+source)))
		if err := cuecontext.New().BuildInstance(instance).Validate(cue.Concrete(true)); (err == nil) != valid {
			t.Errorf("%s: %v", source, err)
		}
	}
}
