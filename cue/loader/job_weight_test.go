package loader

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestAnUnsetJobWeightStaysApartFromZero(t *testing.T) {
	compile := func(text []byte) *spec.Spec {
		t.Helper()
		s, findings := Compile(spec.Files{"cluster.cue": text})
		if s == nil {
			t.Fatal(findings)
		}
		return s
	}
	compiler := func(files spec.Files) (*spec.Spec, []spec.Finding) { return Compile(files) }
	unset := compile([]byte("package cluster\n"))
	for _, c := range []struct{ weights, want, change string }{
		{"{}", "0 false", "[]"},
		{"job: 0", "0 true", "[+ scheduler.weights.job: 0]"},
		{"job: 2", "2 true", "[+ scheduler.weights.job: 2]"},
	} {
		s := compile([]byte("package cluster\nscheduler: weights: " + c.weights))
		if got := fmt.Sprint(spec.Diff(unset, s)); got != c.change {
			t.Errorf("%s is the change %s, want %s", c.weights, got, c.change)
		}
		stored := new(spec.Spec)
		data, err := json.Marshal(s)
		if err != nil || json.Unmarshal(data, stored) != nil {
			t.Fatalf("%s cannot be stored: %v", data, err)
		}
		formatted, err := Format(s)
		if err != nil {
			t.Fatal(err)
		}
		edited, err := s.Apply([]spec.Edit{{Op: spec.Set, Path: spec.Path{"server", "name"}, Value: []byte(`"lab"`)}}, compiler)
		if err != nil {
			t.Fatal(err)
		}
		for form, s := range map[string]*spec.Spec{"compiled": s, "stored": stored, "formatted": compile(formatted), "edited": edited} {
			if got := fmt.Sprint(s.Scheduler.JobWeight()); got != c.want {
				t.Errorf("%s, %s, has the weight %s, want %s", c.weights, form, got, c.want)
			}
		}
	}
}
