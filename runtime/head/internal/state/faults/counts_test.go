package faults

import (
	"fmt"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// The simulation of faults checks the counts too, but its jobs are few and all differ. Here many are alike.

func (w *world) crowdedCluster() *spec.Spec {
	config := modelCluster("n[1-2]")
	config.Server.NodeDownAfter, config.Server.NodeLostAfter = 1<<20, 1<<20
	config.Nodes["n3"] = spec.Node{NP: 2, Properties: []string{"big"}}
	config.Queues["other"] = spec.Queue{Enabled: true, Started: w.IntN(3) > 0}
	config.Users = map[string]spec.Party{
		"alice": {Terms: spec.Terms{Limits: spec.Limits{Jobs: w.IntN(3)}}},
		"bob":   {Terms: spec.Terms{Eligible: spec.Limits{Jobs: 3 * w.IntN(4)}}},
	}
	return config
}

func (w *world) reconnect() {
	for _, m := range w.moms {
		w.server.Connect(m.name, link.Hello{Spool: m.spool})
		w.server.Beat(m.name, link.Beat{})
	}
}

func (w *world) submitAlike(n int) {
	sub := api.Submission{WorkDir: "/", Options: job.Options{Name: "job", Queue: []string{"batch", "batch", "other", "route"}[w.IntN(4)]}}
	sub.Resources = resource.List{Nodes: []resource.NodeSpec{"1", "1:big", "3:ppn=2"}[w.IntN(3)], Walltime: resource.Duration(1000 * w.IntN(3))}
	switch w.IntN(8) {
	case 0:
		sub.Indices, sub.SlotLimit = idset.Range(1, 4), new(1+w.IntN(2))
	case 1:
		sub.After = w.now.Add(time.Duration(w.IntN(20)) * time.Second)
	case 2:
		sub.Depends = w.someDependency()
	}
	c := user([]string{"alice", "bob"}[w.IntN(2)], access.User)
	for range n {
		again := sub
		_, _ = w.server.Submit(c, c.User, &again, w.parents(sub.Depends))
	}
}

func (w *world) crowdActs() {
	s, id, admin := w.server, w.someJob(), user("admin", access.Manager)
	switch w.IntN(12) {
	case 0:
		_ = s.Delete(admin, id, api.Deletion{Indices: w.someIndices(id), Purge: true})
	case 1:
		_ = s.Hold(admin, id, api.HoldChange{Holds: job.UserHold, Indices: w.someIndices(id)})
	case 2, 3:
		_ = s.Release(admin, id, api.HoldChange{Holds: job.UserHold, Indices: w.someIndices(id)})
	case 4:
		_ = s.Alter(admin, id, &api.Alteration{Options: job.Options{Queue: "other"}}, []string{"g"}, nil)
	case 5:
		_ = s.Alter(admin, id, &api.Alteration{Options: job.Options{Name: "altered"}, Indices: w.someIndices(id)}, nil, nil)
	case 6:
		revise(s, w.crowdedCluster())
	default:
		w.submitAlike(1 + w.IntN(4))
	}
}

// checkedTurn ends a batch. Its counts must also hold for a reader who comes before the next.
func (w *world) checkedTurn(t *testing.T, seen map[job.Rule]bool) {
	t.Helper()
	batch, view := w.server.Finish()
	w.disk.Apply(batch.Groups)
	if err := checkCounts(view, w.now.Add(time.Duration(w.IntN(5))*time.Second)); err != nil {
		t.Fatal(err)
	}
	for rule := range query.Summarize(view, w.now).Waiting {
		seen[rule] = true
	}
	w.committed = view
	w.now = w.now.Add(time.Duration(w.IntN(3000)) * time.Millisecond)
	w.server.Advance(w.now)
}

func crowdedWorld(seed uint64) *world {
	w := newWorld(seed)
	revise(w.server, w.crowdedCluster())
	w.reconnect()
	return w
}

func TestCountsOfAlikeJobsEqualAWalk(t *testing.T) {
	seen := map[job.Rule]bool{}
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := crowdedWorld(seed)
			for step := range 60 {
				if step == 40 {
					w.restart()
					w.reconnect()
				}
				before, then := w.committed, w.now
				w.crowdActs()
				w.checkedTurn(t, seen)
				if step%10 != 0 {
					continue
				}
				if err := checkCounts(before, then); err != nil {
					t.Fatalf("a change reached an older view: %v", err)
				}
			}
		})
	}
	for _, rule := range []job.Rule{
		job.RuleHeld, job.RuleDependency, job.RuleStartTime, job.RuleSlotLimit, job.RuleRouting,
		job.RuleQueueStopped, job.RuleEligibleLimit, job.RuleHardLimit, job.RuleBusy,
	} {
		if !seen[rule] {
			t.Errorf("no job waited under the rule %q", rule)
		}
	}
}

func TestCountsHoldWhileAReloadIsTakenUpInParts(t *testing.T) {
	w, seen := crowdedWorld(1), map[job.Rule]bool{}
	for w.server.NextNumber < 2100 {
		w.submitAlike(100)
	}
	w.checkedTurn(t, seen)
	revise(w.server, w.crowdedCluster())
	parts := 0
	for parts == 0 || w.committed.Reindexing {
		parts++
		w.submitAlike(3)
		_ = w.server.Hold(user("admin", access.Manager), job.NewID(w.Int64N(2100)), api.HoldChange{Holds: job.UserHold})
		w.checkedTurn(t, seen)
	}
	if parts < 2 {
		t.Error("the reload took one batch")
	}
}
