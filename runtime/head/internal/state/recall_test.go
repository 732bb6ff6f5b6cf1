package state

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/recovery"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestANodeThatWentOfflineAfterTheBackupIsStillAwaited(t *testing.T) {
	w, operator := newWorld(), user("op", access.Operator)
	backup := maps.Clone(w.disk)
	offline := func() {
		if err := w.server.MarkNode(operator, "n2", api.NodeMarks{Offline: new(true)}); err != nil {
			t.Fatal(err)
		}
		w.finish()
	}
	offline()
	_, groups, err := recovery.Salvaged(backup, w.disk)
	if err != nil {
		t.Fatal(err)
	}
	backup.Apply(groups)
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
		w := newWorld()
		memo := w.server.memoOf(&Host{Name: "n1", Marks: records.Marks{Offline: true}})
		w.restore(maps.Clone(w.disk), w.now.Add(age))
		w.server.Connect("n1", link.Hello{Memo: memo})
		if got := w.server.Host("n1").Offline; got != want {
			t.Errorf("with a backup %s after the memo, offline is %t", age, got)
		}
	}
}

func TestNamesComeFromTheHistoryOfAnOlderStore(t *testing.T) {
	w := newWorld()
	renamed := modelCluster("n[1-3]")
	renamed.Server.Name = "other"
	changes := spec.Diff(modelCluster("n[1-3]"), renamed)
	w.server.Revise(api.Source{Revision: api.Revision{Changes: changes}}, Overlay{InForce: renamed})
	head := w.server.Config.ConfigHead
	head.Names = nil
	w.server.write(store.Put(records.ConfigKey, head))
	w.finish()
	w.restart()
	if _, err := w.server.ParseID("7.sim"); err != nil {
		t.Error(err)
	}
}

func TestJobsThatWereStoppedAfterTheBackupAreCounted(t *testing.T) {
	for want, change := range []func(*State, *job.Job){
		func(_ *State, j *job.Job) { j.Name = "renamed" },
		func(s *State, j *job.Job) { s.complete(j, nil) },
		func(_ *State, j *job.Job) { j.Holds = job.UserHold },
	} {
		w, id := withJobOfAlice(t)
		backup, j := maps.Clone(w.disk), edit(w.server.record(id))
		change(w.server, j)
		w.server.save(j)
		w.finish()
		if found, _, err := recovery.Salvaged(backup, w.disk); err != nil || found.RevivedJobs != min(want, 1) {
			t.Errorf("change %d: %+v, %v", want, found, err)
		}
	}
}

func TestAJobThatEndedAfterTheBackupIsChargedOnce(t *testing.T) {
	w, id := withJobOfAlice(t)
	w.restore(maps.Clone(w.disk), w.now)
	ended := edit(w.server.record(id))
	ended.Phase, ended.Exit = job.Complete, &job.Exit{}
	ended.Attempt = &job.Attempt{
		Number: 1, Started: w.now, Launched: true, Result: &job.Result{Cause: job.ScriptEnded},
		Parts: []job.Part{{Share: job.Share{Node: "n1"}, Stage: job.Finished, Usage: job.Usage{Wall: time.Hour}}},
	}
	charged := func() string {
		w.server.Recall("n1", link.Recalled{Job: ended}, nil)
		w.server.Finish()
		record := w.server.policy.Usage.Past[sched.Subject{Kind: sched.User, Name: "alice"}]
		if record == nil {
			t.Fatal("alice was not charged")
		}
		text, _ := json.Marshal(record)
		return string(text)
	}
	if first, again := charged(), charged(); first != again {
		t.Errorf("a second report changes %s to %s", first, again)
	}
}
