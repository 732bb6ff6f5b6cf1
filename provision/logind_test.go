package provision

import (
	"slices"
	"testing"
)

func TestLogindOnlyOnComputeNodes(t *testing.T) {
	for _, test := range []struct {
		compute bool
		have    logindState
		want    []Action
	}{
		{true, logindState{}, []Action{Write}},
		{true, logindState{text: logindText}, nil},
		{true, logindState{text: "[Login]\n"}, []Action{Write}},
		{true, logindState{text: logindText, removesIPC: true}, []Action{Write}},
		{false, logindState{}, nil},
		{false, logindState{text: logindText}, []Action{Uninstall}},
	} {
		c := &Change{role: Role{Compute: test.compute}, before: &State{logind: test.have}}
		c.compareLogind()
		var got []Action
		for _, step := range c.Steps {
			got = append(got, step.Action)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("compute %v with %+v: got %v, want %v", test.compute, test.have, got, test.want)
		}
	}
}
