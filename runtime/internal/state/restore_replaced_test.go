package state

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/store"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestANodeThatWentOfflineAfterTheBackupIsStillAwaited(t *testing.T) {
	w, operator := newWorld(1), user("op", Operator)
	backup := maps.Clone(w.disk)
	offline := func() {
		if err := w.server.MarkNode(operator, "n2", api.NodeMarks{Offline: new(true)}); err != nil {
			t.Fatal(err)
		}
		w.finish(false)
	}
	offline()
	_, groups, err := Salvaged(backup, w.disk)
	if err != nil {
		t.Fatal(err)
	}
	backup.commit(groups)
	w.restore(backup, w.now)
	if !w.server.Host("n2").Offline || !slices.Contains(w.server.Awaited(), "n2") {
		t.Fatalf("n2 has %+v", w.server.Host("n2").Marks)
	}
	offline()
	if slices.Contains(w.server.Awaited(), "n2") {
		t.Error("an operator cannot give up on n2")
	}
}

func TestOnlyAMemoFromAfterTheBackupCounts(t *testing.T) {
	for age, want := range map[time.Duration]bool{-time.Minute: true, time.Minute: false} {
		w := newWorld(1)
		memo := w.server.memoOf(&Host{Name: "n1", Marks: Marks{Offline: true}})
		w.restore(maps.Clone(w.disk), w.now.Add(age))
		w.server.Connect("n1", link.Hello{Memo: memo})
		if got := w.server.Host("n1").Offline; got != want {
			t.Errorf("with a backup %s after the memo, offline is %t", age, got)
		}
	}
}

func TestNamesComeFromTheHistoryOfAnOlderStore(t *testing.T) {
	w := newWorld(1)
	renamed := modelCluster("n[1-3]")
	renamed.Server.Name = "other"
	changes := spec.Diff(modelCluster("n[1-3]"), renamed)
	w.server.Revise(api.Source{Revision: api.Revision{Changes: changes}}, Overlay{InForce: renamed})
	head := w.server.Config.ConfigHead
	head.Names = nil
	w.server.write(store.Put(configKey, head))
	w.finish(false)
	w.restart()
	if _, err := w.server.ParseID("7.sim"); err != nil {
		t.Error(err)
	}
}
