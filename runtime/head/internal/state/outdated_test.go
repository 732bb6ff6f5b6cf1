package state

import (
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestAnOutdatedMomGetsNothingThatItWouldIgnore(t *testing.T) {
	w, op := newWorld(), user("op", access.Operator)
	connect := func(level int) {
		w.server.Connect("n1", link.Hello{Spool: "spool", Facts: api.Facts{Version: "0.1.0", Level: level}})
		w.server.Beat("n1", link.Beat{})
	}
	connect(0)
	plain := submitAs(t, w, "alice", job.Options{})
	nice := submitAs(t, w, "alice", job.Options{Nice: new(5)})
	if err := w.server.Run(op, plain, []string{"n1"}); err != nil {
		t.Fatal(err)
	}
	for _, err := range []error{w.server.Run(op, nice, []string{"n1"}), w.server.Message(op, plain, api.Message{Text: "x"})} {
		if err == nil || !strings.Contains(err.Error(), "earlier release") {
			t.Errorf("got %v, want a refusal that names the cause", err)
		}
	}
	connect(job.MomLevel)
	if err := w.server.Run(op, nice, []string{"n1"}); err != nil {
		t.Errorf("after the upgrade: %v", err)
	}
}

func submitAs(t *testing.T, w *world, owner string, options job.Options) job.ID {
	t.Helper()
	caller := user(owner, access.User)
	options.Name = "job"
	id, err := w.server.Submit(caller, caller.User, &api.Submission{Options: options, WorkDir: "/"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return id
}
