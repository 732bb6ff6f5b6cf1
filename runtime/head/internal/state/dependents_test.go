package state

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/depend"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// checkGraph holds when no work is left: the records, the indexes and the store agree, and all that is decided is settled.
func (r *workflowRig) checkGraph() {
	r.Helper()
	held, lists := 0, map[job.DependList]bool{}
	for j := range r.Jobs() {
		for _, list := range j.DependLists {
			held++
			lists[list] = true
			if j.Phase != job.Waiting || !r.Graph.Holds(list, j.ID) || r.Graph.Size(list) == 0 {
				r.Fatalf("%s, which is %s, names list %d of %d dependencies", j.ID, j.Phase, list, r.Graph.Size(list))
			}
		}
		if entered := r.policy.entries[j.ID] != nil; j.Phase == job.Waiting && entered != (r.Startable(j) > 0) {
			r.Fatalf("whether the scheduler has %s: %v", j.ID, entered)
		}
	}
	stored := 0
	r.must(store.Each(r.disk, records.DependPrefix, func(key string, d job.Dependency) error {
		stored++
		if depend.Judge(d, r.Job(d.On)) != depend.Undecided {
			r.Fatalf("%s is decided: %v", key, d)
		}
		return nil
	}))
	for range r.Graph.Holders() {
		held--
	}
	edges, members := len(slices.Collect(r.Graph.Edges())), r.Graph.Size(slices.Collect(maps.Keys(lists))...)
	if held != 0 || stored != edges || stored != members {
		r.Fatalf("jobs name lists %d times more than the graph says; the store has %d dependencies, the graph %d, and the jobs' lists %d",
			held, stored, edges, members)
	}
}

// prune removes all finished jobs from the store, if the state lets it.
func (r *workflowRig) prune() bool {
	stale, err := records.Stale(r.disk, r.clock.Add(time.Hour), 1<<30)
	r.must(err)
	return r.Prune(stale)
}

func TestAMetDependencyOutlivesItsParent(t *testing.T) {
	r := newWorkflowRig(t)
	first, second := r.submit(0), r.submit(0, awaiting(1))
	gatherer := r.submit(0, dependOn(job.AfterOK, first, second, first)...)
	r.connect()
	r.runJobs(1)
	r.clock = r.clock.Add(time.Minute)
	r.drain()
	r.prune()
	r.drain()
	r.restart()
	r.drain()
	if _, err := r.AnyJob(r.disk, first); err == nil {
		t.Fatal("the parent is not pruned")
	}
	if got := r.Graph.Unmet(r.Job(gatherer)); !slices.Equal(got, dependOn(job.AfterOK, second)) {
		t.Errorf("the gatherer waits for %v", got)
	}
}

func TestAParentStaysUntilAllItsDependentsKnowItsEnd(t *testing.T) {
	r := newWorkflowRig(t)
	parent := r.submit(0)
	children := r.submitMany(3*changesPerBatch, dependOn(job.AfterAny, parent)...)
	r.must(r.Delete(r.alice, parent, api.Deletion{}))
	r.clock = r.clock.Add(time.Minute) // it is due to leave qstat
	r.batch()
	r.prune()
	r.batch()
	r.restart()
	r.drain()
	for _, id := range children {
		r.expectState(id, job.StateQueued)
	}
	r.clock = r.clock.Add(time.Minute)
	r.drain()
	r.drain()
	if r.Job(parent) != nil || !r.prune() {
		t.Error("the parent stays for good")
	}
}

func TestCountsOfOneArrayAreEachDecidedInTheirTurn(t *testing.T) {
	const n = 5
	r := newWorkflowRig(t)
	array := r.submit(n)
	var children []job.ID
	for count := range n {
		children = append(children, r.submit(0, job.Dependency{Type: job.AfterOK, On: array, Count: count + 1}, awaiting(1)))
	}
	r.connect()
	r.runJobs(2)
	r.must(r.Delete(r.alice, array.Element(n), api.Deletion{}))
	r.drain()
	r.checkGraph()
	for i, want := range []int{0, 0, 1, 1} {
		r.expectState(children[i], job.StateHeld)
		if got := r.Graph.Unmet(r.Job(children[i])); len(got) != want {
			t.Errorf("the job that needs %d elements waits for %v", i+1, got)
		}
	}
	r.expectState(children[n-1], job.StateComplete)
}

// Jobs and elements are the vertices of a plain graph here, in which a circle is easy to see.
func TestExactlyTheCirclesAreRefused(t *testing.T) {
	const elements = 3
	parts := func(id job.ID) []job.ID {
		if id.IsArray() {
			return elementsOf(id, elements)
		}
		return []job.ID{id}
	}
	refused := 0
	for seed := range uint64(150) {
		r, random := newWorkflowRig(t), rand.New(rand.NewPCG(seed, 1))
		var all, followers []job.ID
		for _, n := range []int{0, elements} {
			array := r.submit(elements)
			followers = append(followers, r.submit(n, awaiting(1000)))
			all = append(append(all, r.submit(0), array, followers[len(followers)-1]), parts(array)...)
		}
		waits := map[job.ID][]job.ID{}
		for range 20 {
			id, parent, follower := oneOf(random, all...), oneOf(random, slices.Concat(all, parts(followers[1]))...), oneOf(random, followers...)
			depends, tried := dependOn(job.AfterOK, parent), map[job.ID][]job.ID{}
			for child, parents := range waits {
				tried[child] = slices.Clone(parents)
			}
			for _, child := range parts(id) {
				tried[child] = append(tried[child], parts(parent)...)
			}
			hasRecords := id.IsArray() && len(slices.Collect(r.Elements(id))) > 0
			if random.IntN(3) == 0 && !hasRecords {
				depends = append(depends, dependOn(job.BeforeOK, follower)...)
				for _, child := range parts(follower) {
					tried[child] = append(tried[child], parts(id)...)
				}
			}
			err := r.addDepends(id, depends...)
			if hasCircle(tried) != hasCode(err, refusal.BadDependency) {
				t.Fatalf("seed %d: %v for %s, where %v: %v", seed, depends, id, waits, err)
			}
			if err == nil {
				waits = tried
			} else {
				refused++
			}
		}
	}
	if refused == 0 {
		t.Error("no circle was tried")
	}
}

func hasCircle(waits map[job.ID][]job.ID) bool {
	for start := range waits {
		reached := slices.Clone(waits[start])
		for i := 0; i < len(reached); i++ {
			for _, id := range waits[reached[i]] {
				if !slices.Contains(reached, id) {
					reached = append(reached, id)
				}
			}
		}
		if slices.Contains(reached, start) {
			return true
		}
	}
	return false
}

func TestACircleThroughAnElementThatASweepHasYetToReach(t *testing.T) {
	const n = changesPerBatch - stepsAtOnce
	r := newWorkflowRig(t)
	array, other := r.submit(n), r.submit(0)
	r.must(r.alter(array, api.Alteration{Indices: idset.Range(1, n), Depends: dependOn(job.AfterOK, other)}))
	r.batch()
	if r.record(array.Element(1)) == nil || r.record(array.Element(n)) != nil {
		t.Fatal("the sweep is not half way")
	}
	for _, parent := range []job.ID{array, array.Element(n)} {
		if err := r.addDepends(other, dependOn(job.AfterOK, parent)...); !hasCode(err, refusal.BadDependency) {
			t.Errorf("a circle through %s: %v", parent, err)
		}
	}
}

// Sweeps and settling are cut at random places by other requests, by the end of a batch and by crashes.
func TestDependenciesSurviveInterruptions(t *testing.T) {
	const wide = stepsAtOnce + 6
	for seed := range uint64(25) {
		r, random := newWorkflowRig(t), rand.New(rand.NewPCG(seed, 2))
		submitted := []job.ID{r.submit(0)}
		some := func() job.ID {
			id := oneOf(random, submitted[max(0, len(submitted)-6):]...)
			if id.IsArray() && random.IntN(3) == 0 {
				return id.Element(1 + random.IntN(wide))
			}
			return id
		}
		for range 80 {
			id := some()
			depends := dependOn(oneOf(random, job.AfterOK, job.AfterAny, job.AfterAny, job.BeforeAny), some(), some())
			var indices idset.Set
			if id.IsArray() && random.IntN(2) == 0 {
				indices = idset.Range(1+random.IntN(3), wide-random.IntN(3))
			}
			// Most refusals are as good an outcome as any.
			switch random.IntN(12) {
			case 0, 1, 2:
				depends = oneOf(random, nil, depends, []job.Dependency{awaiting(2)})
				if id, err := r.trySubmit(r.alice, oneOf(random, 0, wide), depends...); err == nil {
					submitted = append(submitted, id)
				}
			case 3, 4, 5, 6:
				_ = r.alter(id, api.Alteration{Indices: indices, Depends: depends[:random.IntN(3)]})
			case 7:
				_ = r.Hold(r.alice, id, api.HoldChange{Holds: job.UserHold, Indices: indices})
			case 8, 9:
				_ = r.Delete(r.alice, id, api.Deletion{Indices: indices})
			case 10:
				if random.IntN(4) == 0 {
					r.must(r.DeleteAll(r.alice, api.Deletion{}))
				}
			default:
				batch, _ := r.Finish()
				r.commit(batch.Groups[:random.IntN(len(batch.Groups)+1)])
				r.restart()
			}
			r.sweeps.steps = changesPerBatch - random.IntN(wide)
			r.depends.looks = (changesPerBatch - random.IntN(wide)) * looksPerChange
			r.clock = r.clock.Add(3 * time.Second)
			r.batch()
		}
		r.drain()
		r.checkGraph()
		r.restart()
		r.drain()
		r.checkGraph()
		r.must(r.DeleteAll(r.alice, api.Deletion{}))
		r.drain()
		r.checkGraph()
		if len(slices.Collect(r.Graph.Edges())) > 0 || len(r.loads) > 0 {
			t.Fatalf("seed %d leaves %d dependencies, and the loads %v", seed, len(slices.Collect(r.Graph.Edges())), r.loads)
		}
	}
}

func TestAParentThatLeavesWhileARequestWaitsIsNotTakenForUnknown(t *testing.T) {
	r := newWorkflowRig(t)
	parent := r.submit(0)
	r.drain()
	stale, err := r.Fetch(r.disk, parent)
	r.must(err)
	r.must(r.Delete(r.alice, parent, api.Deletion{}))
	r.drain()
	r.clock = r.clock.Add(time.Minute)
	r.drain()
	// A loose dependency on an unknown job would count as met.
	for _, loose := range []bool{false, true} {
		depends := []job.Dependency{{Type: job.AfterOK, On: parent, Loose: loose}}
		_, err := r.linkJob(r.alice, &job.Job{ID: job.NewID(r.NextNumber)}, depends, stale)
		if !refusal.Is(err, refusal.Busy) {
			t.Errorf("loose %t: %v", loose, err)
		}
	}
}
