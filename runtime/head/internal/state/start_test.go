package state

import (
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestNoStartOversubscribesANamedResource(t *testing.T) {
	w, alice := newWorld(), user("alice", access.User)
	config := modelCluster("n[2-3]")
	config.Nodes["n1"] = spec.Node{NP: 8, Resources: spec.Resources{"fpga": resource.Count(3)}}
	revise(w.server, config)
	w.connect()

	// The job is held, so that only the test proposes places for it.
	start := func(node, name string, amount int) error {
		sub := &api.Submission{Options: job.Options{Name: "job"}, WorkDir: "/", Hold: true}
		id, err := w.server.Submit(alice, alice.User, sub, nil)
		if err != nil {
			t.Fatal(err)
		}
		place := placement{node: node, procs: 1, named: resource.Of(name, resource.Count(amount))}
		_, err = w.server.start(w.server.Job(id), []placement{place}, starter{})
		w.finish()
		if started := w.server.Job(id).Phase == job.Active; started != (err == nil) {
			t.Errorf("job %s started: %t, with the error %v", id, started, err)
		}
		return err
	}
	if err := start("n1", "fpga", 2); err != nil {
		t.Fatal(err)
	}
	w.restart()
	w.connect()
	for what, err := range map[string]error{
		"above what is left":        start("n1", "fpga", 2),
		"on a node that has none":   start("n2", "fpga", 1),
		"of an undeclared resource": start("n1", "tpu", 1),
	} {
		if !refusal.Is(err, refusal.CannotRun) {
			t.Errorf("a start with an amount %s: %v", what, err)
		}
	}
	if err := start("n1", "fpga", 1); err != nil {
		t.Errorf("a start with what is left: %v", err)
	}
}
