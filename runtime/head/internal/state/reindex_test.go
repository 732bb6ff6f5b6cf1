package state

import (
	"fmt"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func (w *world) submitPlain(t *testing.T, owner string, hold bool) job.ID {
	t.Helper()
	c := user(owner, access.User)
	id, err := w.server.Submit(c, c.User, &api.Submission{Options: job.Options{Name: "job"}, WorkDir: "/", Hold: hold}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return id
}

// withLongQueue has more held jobs than a batch enters, and then six of bob's that run and one that waits.
func withLongQueue(t *testing.T) (w *world, bobs []job.ID) {
	w = newWorld()
	w.connect()
	for range reindexPerBatch + 10 {
		w.submitPlain(t, "alice", true)
	}
	for range 7 {
		bobs = append(bobs, w.submitPlain(t, "bob", false))
	}
	w.finish()
	return w, bobs
}

func TestAReloadServesRequestsWhileItEntersTheJobs(t *testing.T) {
	w, bobs := withLongQueue(t)
	s := w.server
	config := modelCluster("n[1-3]")
	config.Users = map[string]spec.Party{"bob": {Terms: spec.Terms{Limits: spec.Limits{Jobs: 4}}}}
	before := s.LastPass
	revise(s, config)
	for _, id := range bobs[:2] {
		a := s.Job(id).Attempt
		s.Progress(a.Parts[0].Node, link.Progress{Key: link.Key{Job: id, Attempt: 1}, Stage: job.Exited, Result: &job.Result{Cause: job.ScriptEnded}})
	}
	early := job.NewID(0)
	if err := s.Delete(user("alice", access.User), early, api.Deletion{}); err != nil {
		t.Fatal(err)
	}
	late := w.submitPlain(t, "carol", false)
	if err := s.Run(user("root", access.Manager), bobs[6], nil); !refusal.Is(err, refusal.Busy) {
		t.Errorf("qrun on half a picture gives %v", err)
	}
	w.finish()
	if s.LastPass != before || s.Job(late).Phase != job.Waiting || !s.Due().Equal(w.now) {
		t.Fatal("the first batch has scheduled, or leaves no work for the next")
	}

	w.finish()
	if s.LastPass == before || s.hasBacklog() {
		t.Fatal("the second batch has not finished the reload")
	}
	if s.Job(late).Phase != job.Active {
		t.Error("a job that came during the reload has not started")
	}
	if s.Job(bobs[6]).Phase != job.Waiting || s.policy.Cluster.Waiting() != 1 || len(s.policy.runs) != 5 {
		t.Errorf("%d jobs run and %d wait; want bob at his new limit of 4, and carol's", len(s.policy.runs), s.policy.Cluster.Waiting())
	}
}

func TestChangesOfGroupsDoNotStopAllStarts(t *testing.T) {
	w, _ := withLongQueue(t)
	s := w.server
	config := modelCluster("n[1-3]")
	config.Nodes["n[1-3]"] = spec.Node{NP: 3}
	config.Groups = map[string]spec.Party{"odd": {}, "even": {}}
	revise(s, config)
	id := w.submitPlain(t, "carol", false)
	for turn := range 4 {
		s.SeeGroups("alice", "head", []string{"alice", []string{"even", "odd"}[turn%2]})
		w.finish()
	}
	if s.Job(id).Phase != job.Active {
		t.Error("no job starts while a user's groups keep changing")
	}
}

func TestAJobStartsWithItsNewQOSThoughARestartCutTheReloadShort(t *testing.T) {
	w, bobs := withLongQueue(t)
	config := modelCluster("n[1-3]")
	config.Nodes["n[1-3]"] = spec.Node{NP: 3}
	config.QOS = map[string]spec.QOS{"low": {}}
	config.Users = map[string]spec.Party{"bob": {Grants: spec.Grants{QOS: "low"}}}
	revise(w.server, config)
	w.finish()
	w.restart()
	w.connect()
	if j := w.server.Job(bobs[6]); j.Phase != job.Active || j.QOS != "low" {
		t.Errorf("the job is %s with QOS %q", j.Phase, j.QOS)
	}
}

func TestTheBatchesOfAReloadAreCommittedWithoutWaiting(t *testing.T) {
	w, _ := withLongQueue(t)
	config := modelCluster("n[1-3]")
	config.QOS = map[string]spec.QOS{"low": {}}
	config.Users = map[string]spec.Party{"alice": {Grants: spec.Grants{QOS: "low"}}}
	revise(w.server, config)
	w.finish()
	if w.server.OnlyEnds() || len(w.server.out.Groups) == 0 {
		t.Errorf("a batch of %d changes may wait for the next, though the reload goes on", len(w.server.out.Groups))
	}
}

func TestEveryMomGetsANewConfigurationBeforeAnyOtherOrder(t *testing.T) {
	const nodes = 2*configsAtOnce + 1
	w, pattern := newWorld(), fmt.Sprintf("n[1-%d]", nodes)
	s := w.server
	revise(s, modelCluster(pattern))
	w.nodes = spec.ExpandHosts(pattern)
	w.connect()

	revise(s, modelCluster(pattern))
	id := w.submitPlain(t, "bob", true)
	last := w.nodes[nodes-1]
	if err := s.Run(user("root", access.Manager), id, []string{last}); err != nil {
		t.Fatal(err)
	}
	configured := map[string]bool{}
	for _, want := range []int{configsAtOnce + 1, nodes, nodes} {
		batch, _ := s.Finish()
		for _, o := range batch.Orders {
			if configured[o.Host] == (o.Config != nil) {
				t.Fatalf("%s, configured %t, gets %+v", o.Host, configured[o.Host], o.Order)
			}
			configured[o.Host] = true
		}
		if len(configured) != want {
			t.Fatalf("%d moms have the configuration, want %d", len(configured), want)
		}
		s.Advance(s.Due())
	}
}

func TestABatchStartsABoundedNumberOfJobs(t *testing.T) {
	const slots, ends = 3 * startsPerBatch, 7
	w := newWorld()
	w.connect()
	s := w.server
	var ids []job.ID
	for range slots + 20 {
		ids = append(ids, w.submitPlain(t, "alice", false))
	}
	w.finish()
	active := func() (n int) {
		for n < len(ids) && s.Job(ids[n]).Phase != job.Waiting {
			n++
		}
		return n
	}
	before := active()
	config := modelCluster("n[1-3]")
	config.Nodes["n[1-3]"] = spec.Node{NP: slots / 3}
	revise(s, config)
	for s.reindex.underWay {
		s.Finish()
	}
	if got := active() - before; got != startsPerBatch || !s.Due().Equal(w.now) {
		t.Fatalf("the first batch has started the oldest %d, and the next is due at %v", got, s.Due())
	}

	for _, id := range ids[:ends] {
		node := s.Job(id).Attempt.Parts[0].Node
		s.Progress(node, link.Progress{Key: link.Key{Job: id, Attempt: 1}, Stage: job.Exited, Result: &job.Result{Cause: job.ScriptEnded}})
	}
	s.Finish()
	if got := active() - before; got != 2*startsPerBatch+ends {
		t.Fatalf("two batches have started %d; each end should allow one more", got)
	}

	s.Finish()
	if active() != slots+ends || s.hasBacklog() {
		t.Errorf("%d jobs have started in all, and a backlog is %t", active(), s.hasBacklog())
	}
}
