package state

import (
	"maps"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestMarksAndKeyOutliveAShortAbsence(t *testing.T) {
	marked := records.Marks{Offline: true, Note: "bad dimm", Fault: "3 jobs in a row failed to start", Key: "key"}
	for absence, want := range map[time.Duration]records.Marks{spec.ShortAbsence: marked, spec.ShortAbsence + time.Second: {}} {
		w := newWorld()
		w.server.changeHost("n3", func(h *Host) { h.Marks = marked })
		revise(w.server, modelCluster("n[1-2]"))
		w.finish()
		w.now = w.now.Add(absence)
		w.restart()
		if w.server.Admits("n3", "key") == nil {
			t.Error("the key of an absent host is admitted")
		}
		revise(w.server, modelCluster("n[1-3]"))
		w.finish()
		w.restart()
		if got := w.server.Host("n3").Marks; got != want {
			t.Errorf("after %s the marks are %+v", absence, got)
		}
		if _, err := w.disk.Get(records.DepartedPrefix + "n3"); err == nil {
			t.Errorf("after %s the departure is still stored", absence)
		}
	}
}

func TestNoCrashLosesTheMarksOfANodeThatLeavesAndReturns(t *testing.T) {
	w := newWorld()
	if err := w.server.MarkNode(user("op", access.Operator), "n3", api.NodeMarks{Offline: new(true)}); err != nil {
		t.Fatal(err)
	}
	w.finish()
	for _, nodes := range []string{"n[1-2]", "n[1-3]"} {
		revise(w.server, modelCluster(nodes))
		batch, _ := w.server.Finish()
		for n := range len(batch.Groups) + 1 {
			disk := maps.Clone(w.disk)
			disk.Apply(batch.Groups[:n])
			s, err := Load(disk, Site{Host: "head"}, w.now)
			if err != nil {
				t.Fatal(err)
			}
			revise(s, modelCluster("n[1-3]"))
			if h := s.Host("n3"); !h.Offline || h.Key != "key" {
				t.Errorf("after %d groups of the change to %s: %+v", n, nodes, h.Marks)
			}
		}
		w.disk.Apply(batch.Groups)
	}
}

func TestAHostThatStillSubmitsGetsItsMarksBackAsANode(t *testing.T) {
	w := newWorld()
	w.server.changeHost("n3", func(h *Host) { h.Offline = true })
	submitting := modelCluster("n[1-2]")
	submitting.Server.SubmitHosts = []string{"n3"}
	for _, config := range []*spec.Spec{submitting, modelCluster("n[1-2]"), submitting, modelCluster("n[1-3]")} {
		revise(w.server, config)
	}
	if h := w.server.Host("n3"); !h.Offline || h.Key != "key" {
		t.Errorf("the marks are %+v", h.Marks)
	}
}
