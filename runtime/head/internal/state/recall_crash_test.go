package state

import (
	"maps"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// The job of the backup may have run and been forgotten, wherever the restored server crashes on hearing from its node.
func TestCrashAfterARestoreStartsNothingTwice(t *testing.T) {
	for committed := 0; ; committed++ {
		r := newCrashRig(t, api.Submission{Options: job.Options{NoRerun: new(true)}})
		r.restore(maps.Clone(r.disk), r.now)
		r.finish()
		r.server.Connect("n1", link.Hello{Spool: "spool"})
		batch, _ := r.server.Finish()
		if committed > len(batch.Groups) {
			return
		}
		r.disk.Apply(batch.Groups[:committed])
		r.restart()
		r.server.Connect("n1", link.Hello{Spool: "spool"})
		batch, _ = r.server.Finish()
		for _, o := range batch.Orders {
			if o.Start != nil {
				t.Fatalf("after a crash that kept %d groups, the attempt is sent again", committed)
			}
		}
	}
}

// The parent's node no longer knows how it ended, but another node runs the dependent.
func TestRestoredServerCancelsNoDependentBeforeAllNodesHaveReported(t *testing.T) {
	r, alice := newCrashRig(t, api.Submission{Options: job.Options{NoRerun: new(true)}}), user("alice", access.User)
	sub := &api.Submission{Options: job.Options{Name: "child"}, WorkDir: "/", Depends: []job.Dependency{{Type: job.AfterOK, On: r.id}}}
	sub.Resources.Nodes = "n2"
	child, err := r.server.Submit(alice, alice.User, sub, nil)
	if err != nil {
		t.Fatal(err)
	}
	r.finish()
	backup, taken := maps.Clone(r.disk), r.now
	r.end(job.ScriptEnded, r.active()...)
	started := edit(r.server.Job(child))

	r.restore(backup, taken)
	r.server.Connect("n1", link.Hello{Spool: "spool"})
	r.finish()
	if !r.server.Due().After(r.now) {
		t.Error("the loop spins while it waits for the nodes")
	}
	r.server.Recall("n2", link.Recalled{Job: started, Payload: &job.Payload{}}, nil)
	r.server.Connect("n2", link.Hello{Spool: "spool", Attempts: []link.Progress{{Key: keyOf(started), Stage: job.Running}}})
	r.server.Connect("n3", link.Hello{Spool: "spool"})
	r.finish()
	if j := r.server.Job(child); !running(j) {
		t.Errorf("the dependent is %s: %s", j.Phase, wording.Comment(j.Remarks))
	}
}
