package state

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// submitLasting makes a job that outlives its dependencies, or an array if elements is not 0.
func (r *workflowRig) submitLasting(name string, elements int, depends ...job.Dependency) job.ID {
	sub := &api.Submission{Options: job.Options{Name: name, OutlivesDependency: true}, WorkDir: "/", Depends: depends, Hold: true}
	if elements > 0 {
		sub.Indices = idset.Range(1, elements)
	}
	id, err := r.Submit(r.alice, r.alice.User, sub, nil)
	r.must(err)
	return id
}

// outlook is what its dependencies mean for a job.
func (r *workflowRig) outlook(id job.ID) string {
	switch j := r.Job(id); {
	case j.Unmeetable != nil:
		return "never"
	case len(j.DependLists) > 0:
		return "waits"
	}
	return "free"
}

func (r *workflowRig) expectOutlook(id job.ID, want string) {
	r.Helper()
	r.drain()
	if got := r.outlook(id); got != want {
		r.Fatalf("%s: %s, want %s", id, got, want)
	}
}

// finishNext ends the job that runs with the code.
func (r *workflowRig) finishNext(code int) {
	r.drain()
	key := r.started[0]
	r.started = r.started[1:]
	r.Progress("n1", link.Progress{Key: key, Stage: job.Exited, Result: &job.Result{Cause: job.ScriptEnded, Exit: job.Exit{Code: code}, Time: r.clock}})
}

func anyOf(depends []job.Dependency) []job.Dependency {
	for i := range depends {
		depends[i].Any = true
	}
	return depends
}

func TestAnyOfSeveral(t *testing.T) {
	r := newWorkflowRig(t)
	bad, good, last := r.submit(0), r.submit(0), r.submitLasting("last", 0)
	either := r.submitLasting("x", 0, anyOf(dependOn(job.AfterOK, bad, good, last))...)
	neither := r.submitLasting("x", 0, anyOf(dependOn(job.AfterOK, bad, last))...)
	both := r.submitLasting("x", 0, anyOf(dependOn(job.AfterOK, bad, good))...)
	r.must(r.addDepends(both, dependOn(job.AfterFailure, last)...))
	r.connect()
	r.finishNext(1)
	r.expectOutlook(either, "waits")
	r.finishNext(0)
	r.expectOutlook(either, "free")
	r.expectOutlook(both, "waits")
	r.expectOutlook(r.submitLasting("x", 0, anyOf(dependOn(job.AfterOK, bad, last, good))...), "free")
	r.must(r.Delete(r.alice, last, api.Deletion{}))
	r.expectOutlook(both, "free")
	r.restart()
	r.expectOutlook(neither, "never")
	r.must(r.Release(r.alice, neither, api.HoldChange{Holds: job.UserHold}))
	r.expectState(neither, job.StateHeld)
	r.checkGraph()
}

func TestLooseNumbersAndDelays(t *testing.T) {
	r := newWorkflowRig(t)
	parent, array := r.submit(0), r.submitLasting("array", 2)
	r.expectOutlook(r.submitLasting("x", 0, job.Dependency{Type: job.AfterOK, On: job.NewID(999), Loose: true}), "free")
	r.expectOutlook(r.submitLasting("x", 0, job.Dependency{Type: job.AfterOK, On: job.NewID(array.Number()), Loose: true}), "waits")
	delayed := job.Dependency{Type: job.AfterBegun, On: parent, Delay: 300}
	early := r.submitLasting("x", 0, job.Dependency{Type: job.AfterBegun, On: parent, Delay: 60}, delayed)
	r.connect()
	r.expectOutlook(early, "free")
	for _, id := range []job.ID{early, r.submitLasting("x", 0, delayed)} {
		if got := r.Job(id).After.Sub(r.clock); got != 5*time.Minute {
			t.Errorf("%s waits for %s", id, got)
		}
	}
}

func TestSingletonWaitsForEveryEarlierNamesake(t *testing.T) {
	r, singleton := newWorkflowRig(t), job.Dependency{Type: job.Singleton}
	first, other := r.submitLasting("a", 2), r.submitLasting("b", 0, singleton)
	second, third := r.submitLasting("a", 0, singleton), r.submitLasting("a", 0, singleton)
	r.submitLasting("a", 0)
	r.expectOutlook(other, "free")
	r.must(r.Delete(r.alice, second, api.Deletion{}))
	r.expectOutlook(third, "waits")
	r.restart()
	r.expectOutlook(third, "waits")
	r.must(r.Delete(r.alice, first, api.Deletion{}))
	r.expectOutlook(third, "free")
	r.checkGraph()
}

// The second array comes at a random moment, when some counterparts have left qstat, and its pairing is cut by a crash.
func TestEachElementFollowsItsCounterpart(t *testing.T) {
	const n = 6
	for seed := range uint64(60) {
		r, random := newWorkflowRig(t), rand.New(rand.NewPCG(seed, 3))
		first, gate := r.submit(n), r.submitLasting("gate", 0)
		want, comesAt := map[int]string{}, 1+random.IntN(n)
		var second job.ID
		r.connect()
		for index := 1; index <= n; index++ {
			r.drain()
			if index == comesAt {
				r.clock = r.clock.Add(time.Duration(random.IntN(2)) * time.Minute)
				r.drain()
				second = r.submitLasting("second", n+1, append(dependOn(job.AfterCorresponding, first), dependOn(job.AfterAny, gate)...)...)
				batch, _ := r.Finish()
				kept := len(batch.Groups) - random.IntN(n)
				r.commit(batch.Groups[:kept])
				r.restart()
				r.Connect("n1", link.Hello{Spool: "spool", Attempts: []link.Progress{{Key: r.started[0], Stage: job.Running}}})
				r.Beat("n1", link.Beat{})
				r.expectOutlook(second.Element(n), "waits")
				r.must(r.Delete(r.alice, gate, api.Deletion{}))
			}
			code := random.IntN(2)
			want[index] = []string{"free", "never"}[code]
			if index >= comesAt {
				r.expectOutlook(second.Element(index), "waits")
			}
			r.finishNext(code)
		}
		want[n+1] = "free" // which has no counterpart, and needs them all
		for index := 1; index <= n+1; index++ {
			r.expectOutlook(second.Element(index), want[index])
			if want[index] == "never" {
				want[n+1] = "never"
			}
		}
		r.checkGraph()
	}
}
