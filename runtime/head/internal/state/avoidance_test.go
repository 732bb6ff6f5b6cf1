package state

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Results as nodes of the first release send them, and as later ones do.
const (
	oldUnknownUser  = `{"cause":"rejected","status":-1,"message":"user alice is unknown on n1"}`
	oldUnknownGroup = `{"cause":"rejected","status":-1,"message":"user alice is not in group alice on n1"}`
	oldHungLookup   = `{"cause":"node","status":-3,"message":"look up user alice: signal: killed"}`
	oldNoHomes      = `{"cause":"node","status":-3,"message":"cannot start in /home/alice on n1: there are no home folders at all, as if their file system were not mounted"}`
	oldHungPath     = `{"cause":"node","status":-3,"message":"cannot start in /data: no answer"}`
	unknownUser     = `{"cause":"rejected","exit":{"kind":"startFailed"},"message":"who?","lacks":"account"}`
	badPrologue     = `{"cause":"node","exit":{"kind":"notStarted"},"message":"prologue exited with status 2"}`
	missingHome     = `{"cause":"postponed","exit":{"kind":"notStarted"},"message":"no home","lacks":"other"}`
)

// lackRig is a cluster whose nodes answer at once.
type lackRig struct {
	*world
	t *testing.T
	// results are, by "user@node" or a part of that, what a node turns jobs away with.
	results map[string]string
	// firstOnly keeps the results to the node that runs the script.
	firstOnly bool
	// endless is the user whose jobs go on running.
	endless    string
	turnedAway int
}

func newLackRig(t *testing.T, results map[string]string) *lackRig {
	r := &lackRig{world: newWorld(), t: t, results: results}
	r.connect()
	return r
}

// finish ends a turn, and then lets the nodes answer for the owners that they were asked about.
func (r *lackRig) finish() {
	batch, _ := r.server.Finish()
	r.disk.Apply(batch.Groups)
	for _, o := range batch.Orders {
		if o.LookUp != nil && r.resultOn(o.Host, o.LookUp.User) == unknownUser {
			r.server.OwnerUnknown(o.Host, *o.LookUp)
			r.finish()
		}
	}
}

func (r *lackRig) resultOn(node, user string) string {
	return r.results[user+"@"+node] + r.results["@"+node] + r.results[user+"@"]
}

func (r *lackRig) submit(name string, n int, sub api.Submission) (ids []job.ID) {
	owner := user(name, access.User)
	sub.Name, sub.WorkDir = "job", "/"
	for range n {
		id, err := r.server.Submit(owner, owner.User, new(sub), nil)
		if err != nil {
			r.t.Fatal(err)
		}
		ids = append(ids, id)
	}
	r.finish()
	return ids
}

// run lets the nodes report until none has anything to say.
func (r *lackRig) run() {
	for range 1000 {
		reported := false
		for _, j := range slices.Collect(r.server.Jobs()) {
			for rank := 0; j.Phase == job.Active && rank < len(j.Attempt.Parts); rank++ {
				reported = r.report(j, rank) || reported
			}
		}
		r.finish()
		if !reported {
			return
		}
	}
	r.t.Fatal("jobs are started without end")
}

func (r *lackRig) report(j *job.Job, rank int) bool {
	part := j.Attempt.Parts[rank]
	p := link.Progress{Stage: job.Exited, Result: &job.Result{Cause: job.ScriptEnded}}
	result := r.resultOn(part.Node, j.Owner)
	switch {
	case !startSent(j.Attempt, rank) || part.Stage >= job.Exited:
		return false
	case result != "" && (rank == 0 || !r.firstOnly):
		p = link.Progress{}
		if err := json.Unmarshal(fmt.Appendf(nil, `{"stage":%d,"result":%s}`, job.Exited, result), &p); err != nil {
			r.t.Fatal(err)
		}
		r.turnedAway++
	case j.Attempt.Result != nil:
		p.Result.Cause = job.Stopped
	case part.Stage < job.Running:
		p = link.Progress{Stage: job.Running}
	case rank > 0 || j.Owner == r.endless:
		return false
	}
	p.Key = keyOf(j)
	r.server.Progress(part.Node, p)
	return true
}

// want checks the jobs' common state, or else that they ended with an Exit, and which nodes are offline.
func (r *lackRig) want(ids []job.ID, outcome any, offline ...string) {
	r.t.Helper()
	r.run()
	for _, id := range ids {
		j := r.server.Job(id)
		if outcome != j.State(r.now) && (j.Exit == nil || outcome != *j.Exit) {
			r.t.Fatalf("job %s is in state %s with exit %v, want %v", id, j.State(r.now), j.Exit, outcome)
		}
	}
	for h := range r.server.Hosts() {
		if h.Offline != slices.Contains(offline, h.Name) || h.Offline != strings.Contains(h.Fault, "failed to start: ") {
			r.t.Fatalf("%s: offline is %t (%s), want only %v", h.Name, h.Offline, h.Fault, offline)
		}
	}
}

func (r *lackRig) clear(node string) {
	if err := r.server.MarkNode(user("root", access.Root), node, api.NodeMarks{Offline: new(false)}); err != nil {
		r.t.Fatal(err)
	}
	r.finish()
}

func onNodes(nodes string) api.Submission {
	var list resource.List
	if err := list.Set("nodes", nodes); err != nil {
		panic(err)
	}
	return api.Submission{Options: job.Options{Resources: list}}
}

func TestJobsLeaveABrokenNodeWhichIsTakenOut(t *testing.T) {
	for _, result := range []string{unknownUser, oldUnknownUser, oldUnknownGroup, oldHungLookup, oldNoHomes} {
		for name, sub := range map[string]api.Submission{
			"no rerun": {Options: job.Options{NoRerun: new(true)}}, "array": {Indices: idset.Range(1, 5)}, "two nodes": onNodes("2"),
		} {
			t.Run(name, func(t *testing.T) {
				r := newLackRig(t, map[string]string{"@n1": result})
				r.want(r.submit("alice", 12, sub), job.Exit{}, "n1")
			})
		}
	}
}

func TestBusyNodesAreWaitedFor(t *testing.T) {
	r := newLackRig(t, map[string]string{"@n1": unknownUser})
	r.endless = "bob"
	r.submit("bob", 1, onNodes("n2:ppn=2+n3:ppn=2"))
	r.run()
	ids := r.submit("alice", 1, api.Submission{Indices: idset.Range(1, 50)})
	r.want(ids, job.StateQueued)
	if r.turnedAway > 5 {
		t.Errorf("%d elements had to find out about the node", r.turnedAway)
	}
	r.endless = ""
	r.want(ids, job.Exit{}, "n1")
}

func TestAvoidedNodeIsTriedAgainLater(t *testing.T) {
	r := newLackRig(t, map[string]string{"@n1": unknownUser})
	r.endless = "bob"
	r.submit("bob", 1, onNodes("n2:ppn=2+n3:ppn=2"))
	ids := r.submit("alice", 5, api.Submission{})
	r.want(ids, job.StateQueued)
	r.results = nil
	r.listen(avoidFor)
	r.finish()
	r.want(ids, job.Exit{})
}

func TestAvoidanceOutlastsARestart(t *testing.T) {
	r := newLackRig(t, map[string]string{"@n1": unknownUser})
	for _, node := range []string{"n2", "n3"} {
		r.server.Disconnect(node)
	}
	ids := r.submit("alice", 1, api.Submission{})
	r.want(ids, job.StateQueued)
	r.restart()
	r.connect()
	r.want(ids, job.Exit{})
	if r.turnedAway != 1 {
		t.Errorf("the job was turned away %d times", r.turnedAway)
	}
}

func TestOwnerWhomNoNodeKnowsFails(t *testing.T) {
	for _, sub := range []api.Submission{{}, {Indices: idset.Range(1, 5)}, onNodes("2"), onNodes("n2")} {
		r := newLackRig(t, map[string]string{"alice@": unknownUser})
		r.want(r.submit("alice", 10, sub), job.ExitStartFailed.Exit())
	}
}

func TestNumberOfNodesTriedIsBounded(t *testing.T) {
	r := newLackRig(t, map[string]string{"alice@": unknownUser})
	revise(r.server, modelCluster("n[1-30]"))
	for i := 4; i <= 30; i++ {
		r.nodes = append(r.nodes, fmt.Sprint("n", i))
	}
	r.connect()
	r.want(r.submit("alice", 1, api.Submission{}), job.ExitStartFailed.Exit())
	if r.turnedAway != maxNodesTried {
		t.Errorf("the job tried %d nodes", r.turnedAway)
	}
}

func TestJobThatNeedsTheBrokenNodeWaitsForIt(t *testing.T) {
	r := newLackRig(t, map[string]string{"@n1": unknownUser})
	r.want(r.submit("alice", 1, onNodes("n2")), job.Exit{})
	ids := r.submit("alice", 1, onNodes("3"))
	r.want(ids, job.StateWaiting)
	r.results = nil
	r.clear("n1")
	r.want(ids, job.Exit{})
}

func TestJobWaitsIfOnlyItsFirstNodeKnowsTheOwner(t *testing.T) {
	for _, nodes := range []string{"n1+n2", "2", "3"} {
		r := newLackRig(t, map[string]string{"@n2": unknownUser, "@n3": unknownUser})
		ids := r.submit("alice", 1, onNodes(nodes))
		r.want(ids, job.StateWaiting)
		r.results = nil
		r.listen(stageInRetry)
		r.finish()
		r.want(ids, job.Exit{})
	}
}

func TestOneUsersTroubleTakesNoNodeOut(t *testing.T) {
	for _, result := range []string{oldNoHomes, oldHungPath, oldHungLookup, missingHome} {
		r := newLackRig(t, map[string]string{"alice@": result})
		ids := r.submit("alice", 20, api.Submission{})
		r.want(ids, job.StateWaiting)
		r.results = nil // and the first start after the cure is no evidence against the other nodes
		r.want(append(ids, r.submit("alice", 1, api.Submission{})...), job.Exit{})
	}
	r := newLackRig(t, map[string]string{"alice@n1": missingHome})
	r.want(r.submit("alice", 20, api.Submission{}), job.Exit{})
}

func TestSeveralUsersFindANodeOut(t *testing.T) {
	r := newLackRig(t, map[string]string{"@n1": oldHungPath})
	r.want(r.submit("alice", 8, api.Submission{}), job.Exit{})
	r.want(r.submit("bob", 8, api.Submission{}), job.Exit{}, "n1")

	r = newLackRig(t, map[string]string{"@n1": oldNoHomes})
	r.want(r.submit("alice", 8, onNodes("n1")), job.StateWaiting)
	r.listen(time.Second)
	r.want(r.submit("bob", 1, onNodes("n1")), job.StateWaiting, "n1")
}

func TestPrologueThatFailsForOneUserTakesNoNodeOut(t *testing.T) {
	r := newLackRig(t, map[string]string{"alice@": badPrologue})
	r.want(r.submit("alice", 30, api.Submission{}), job.StateHeld)

	// Two broken nodes are still found out, since her jobs start on the third.
	r = newLackRig(t, map[string]string{"@n1": badPrologue, "@n2": badPrologue})
	ids := r.submit("alice", 30, api.Submission{})
	r.run()
	r.listen(time.Second)
	r.finish()
	r.want(ids, job.Exit{}, "n1", "n2")
}

// retry lets the jobs that a node has failed try again, up to that many times.
func (r *lackRig) retry(times int) {
	for range times {
		r.run()
		if !slices.ContainsFunc(slices.Collect(r.server.Jobs()), func(j *job.Job) bool { return j.Phase == job.Waiting }) {
			return
		}
		r.listen(10 * time.Second)
		r.finish()
	}
}

func TestPrologueIsComparedWithOtherNodes(t *testing.T) {
	// Her jobs are all on one node before any other has failed them.
	for _, jobs := range []int{1, 2} {
		r := newLackRig(t, map[string]string{"alice@": badPrologue})
		ids := r.submit("alice", jobs, api.Submission{})
		r.retry(5)
		r.want(ids, job.StateHeld)
		r.results = nil // and the first start after the cure is no evidence against that node
		r.listen(2 * time.Minute)
		r.finish()
		r.want(ids, job.Exit{})

		r = newLackRig(t, map[string]string{"@n1": badPrologue})
		ids = r.submit("alice", jobs, api.Submission{})
		r.retry(5)
		r.want(ids, job.Exit{}, "n1")
	}
}

func TestPartsWithoutTheScriptAreNoEvidenceAgainstAPrologue(t *testing.T) {
	r := newLackRig(t, map[string]string{"alice@": badPrologue})
	r.firstOnly = true
	ids := r.submit("alice", 10, onNodes("2"))
	r.retry(5)
	r.want(ids, job.StateHeld)
}

func TestPrologueIsBelievedWhereNoOtherNodeCanBeTried(t *testing.T) {
	r := newLackRig(t, map[string]string{"@n1": badPrologue})
	r.want(r.submit("alice", 3, onNodes("n1")), job.StateHeld, "n1")
}
