package state

import (
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestDeliveryIsContestedByOneThatEndedAfterTheSubmission(t *testing.T) {
	r, alice := newCrashRig(t, api.Submission{}), user("alice", access.User)
	tick := func() {
		r.now = r.now.Add(time.Millisecond)
		r.server.Advance(r.now)
	}
	submit := func() job.ID {
		tick()
		var sub api.Submission
		sub.Name, sub.WorkDir = "job", "/"
		id, err := r.server.Submit(alice, alice.User, &sub, nil)
		if err != nil {
			t.Fatal(err)
		}
		r.finish()
		return id
	}
	deliver := func(id job.ID) (contested bool) {
		tick()
		j := r.server.Job(id)
		node := j.Attempt.Parts[0].Node
		p := link.Progress{Key: keyOf(j), Stage: job.Exited, Result: &job.Result{Cause: job.ScriptEnded}, HasFiles: true}
		p.Outputs = []link.OutputFile{{ID: 1, Seen: time.Millisecond}}
		r.server.Progress(node, p)
		batch, _ := r.server.Finish()
		for _, o := range batch.Orders {
			contested = contested || o.Deliver != nil && len(o.Deliver.Contested) > 0
		}
		p.Stage = job.Finished
		r.server.Progress(node, p)
		r.finish()
		return contested
	}
	overlapping := submit()
	if deliver(r.id) {
		t.Error("the first delivery is contested")
	}
	if !deliver(overlapping) {
		t.Error("a job may replace what was delivered a millisecond after its submission")
	}
	if deliver(submit()) {
		t.Error("a job may not replace what was delivered a millisecond before its submission")
	}
}

func TestStrandedMemoryIsWithheldUntilItIsFree(t *testing.T) {
	const gb = 1 << 30
	w := newWorld()
	w.server.Connect("n1", link.Hello{Facts: api.Facts{Mem: 8 * gb}})
	w.server.Beat("n1", link.Beat{Stranded: link.Stranded{Bytes: 3 * gb, Of: 8 * gb}})
	if h := w.server.Host("n1"); h.withheldMem() != 3*gb || !strings.HasPrefix(h.Shortage(), "offers 5gb ") || !h.TakesJobs() {
		t.Errorf("%d bytes are withheld: %q", h.withheldMem(), h.Shortage())
	}
	w.server.Beat("n1", link.Beat{})
	if h := w.server.Host("n1"); h.withheldMem() != 0 || h.Shortage() != "" {
		t.Errorf("%d bytes are still withheld: %q", h.withheldMem(), h.Shortage())
	}
}
