package state

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/audit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func (w *world) auditEntries(t *testing.T) []api.AuditEntry {
	a, err := audit.List(t.Context(), w.disk, api.AuditQuery{}, time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	return a.Entries
}

func TestAnEntryIsCommittedWithItsChange(t *testing.T) {
	w, id := withJobOfAlice(t)
	s, op := w.server, user("op", access.Operator)
	for _, c := range []struct {
		record string
		change func() error
	}{
		{records.HostPrefix, func() error { return s.MarkNode(op, "n1", api.NodeMarks{Offline: new(true)}) }},
		{records.JobPrefix, func() error { return s.Hold(op, id, api.HoldChange{Holds: job.SystemHold}) }},
		{records.DonePrefix, func() error { return s.Delete(op, id, api.Deletion{}) }},
		{records.ConfigKey, func() error {
			s.Audited(op, api.AuditEntry{Action: api.AuditApply}, func() { revise(s, modelCluster("n[1-4]")) })
			return nil
		}},
	} {
		if err := c.change(); err != nil {
			t.Fatal(err)
		}
		batch, _ := s.Finish()
		has := func(g store.Group, prefix string) bool {
			return slices.ContainsFunc(g, func(op store.Op) bool { return strings.HasPrefix(op.Key, prefix) })
		}
		if !slices.ContainsFunc(batch.Groups, func(g store.Group) bool { return has(g, c.record) && has(g, records.AuditPrefix) }) {
			t.Errorf("the change of %s and its entry are not in one group", c.record)
		}
	}
}

func TestASweepIsEnteredOnceAndOnlyIfItChangesSomething(t *testing.T) {
	w, alice, op := newWorld(), user("alice", access.User), user("op", access.Operator)
	id, err := w.server.Submit(alice, alice.User, &api.Submission{Options: job.Options{Name: "job"}, WorkDir: "/", Indices: idset.Range(1, 200)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	// Some queue has room for 100 jobs, so that the move is refused long after its first step.
	config := modelCluster("n[1-3]")
	small := config.Queues["small"]
	small.MaxQueuable = 100
	config.Queues["small"] = small
	revise(w.server, config)
	for want, change := range []job.Options{{Queue: "small"}, {Name: "renamed"}} {
		if err := w.server.Alter(op, id, &api.Alteration{Options: change, Indices: idset.Range(1, 200)}, nil, nil); err != nil {
			t.Fatal(err)
		}
		for w.server.hasBacklog() {
			w.finish()
		}
		if got := w.auditEntries(t); len(got) != want {
			t.Errorf("the entries are %+v, want %d", got, want)
		}
	}
}

func TestAChangeOfReleaseIsEntered(t *testing.T) {
	w := newWorld() // as the first release left it, with no version
	for _, version := range []string{"2", "2", "3"} {
		w.now = w.now.Add(time.Second)
		w.restart()
		w.server.RunsVersion(version)
		w.finish()
	}
	got := w.auditEntries(t)
	if len(got) != 2 || got[0].Action != api.AuditUpgrade || got[1].Detail != "the server now runs 3, after 2" {
		t.Errorf("the entries are %+v", got)
	}
}
