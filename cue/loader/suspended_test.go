package loader

import (
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestOverridesOutliveAShortAbsence(t *testing.T) {
	const (
		head  = "nodes: n1: np: 1\nqueues: a: {}\n"
		whole = head + "queues: b: maxRunning: 5\n"
	)
	for name, test := range map[string]struct {
		between []string
		absence time.Duration
		back    bool
	}{
		"a lost end":               {[]string{head}, time.Second, true},
		"a queue that was removed": {[]string{"// edited\n" + head}, spec.ShortAbsence, true},
		"a return in two steps":    {[]string{"nodes: n1: np: 1\n", head}, time.Second, true},
		"a long absence":           {[]string{head}, spec.ShortAbsence + time.Second, false},
		"another value":            {[]string{head + "queues: b: maxRunning: 6\n"}, time.Second, false},
		"a return with another":    {[]string{head, head + "queues: b: maxRunning: 6\n"}, time.Second, false},
		"edits that are forbidden": {[]string{head + "server: qmgrEdits: false\n"}, time.Second, false},
	} {
		versions := map[int64]spec.Version{}
		version := func(source string) spec.Version {
			v := spec.Version{Revision: int64(len(versions)), Files: spec.Files{"a.cue": []byte(source)}, Spec: mustCompile(t, source)}
			versions[v.Revision] = v
			return v
		}
		r := spec.Rebasing{From: version(whole), Earlier: versions}
		edited, err := r.From.Spec.Apply([]spec.Edit{edit(spec.Set, "queues.b.maxRunning", "3")}, asCompiler)
		if err != nil {
			t.Fatal(err)
		}
		began := time.Unix(1_800_000_000, 0)
		r.Overrides = spec.Overrides(r.From.Spec, edited, nil, "ann", began)
		for _, source := range test.between {
			next := version(source)
			got := r.Onto(next, began, asCompiler)
			r.From, r.Overrides, r.Suspended = next, got.Kept, got.Suspended
		}
		got := r.Onto(version(whole), began.Add(test.absence), asCompiler)
		if back := got.InForce.Queues["b"].MaxRunning == 3; back != test.back || back != (len(got.Kept) == 1) || got.Suspended != nil {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
