package state

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// workflows each go from the first submission until n workers have ended and their gatherer no longer waits.
var workflows = []struct {
	name string
	run  func(r *workflowRig, n int) (gatherer job.ID)
}{
	{"OneFailure", func(r *workflowRig, n int) job.ID {
		first := r.submit(0)
		gatherer := r.submit(0, dependOn(job.AfterAny, r.submitMany(n, dependOn(job.AfterOK, first)...)...)...)
		r.must(r.Delete(r.alice, first, api.Deletion{}))
		r.drain()
		return gatherer
	}},
	{"OneByOne", func(r *workflowRig, n int) job.ID {
		return runWorkers(r, n, r.submit(0, dependOn(job.AfterOK, r.submitMany(n)...)...))
	}},
	{"Restart", func(r *workflowRig, n int) job.ID {
		gatherer := r.submit(0, dependOn(job.AfterOK, r.submitMany(n)...)...)
		r.drain()
		r.restart()
		return runWorkers(r, n, gatherer)
	}},
	{"Listing", func(r *workflowRig, n int) job.ID {
		gatherer := r.submit(0, dependOn(job.AfterOK, r.submitMany(n)...)...)
		shown := 0
		for j := range r.ScanJobs() {
			shown += len(r.Graph.Unmet(j)) + len(slices.Collect(r.Graph.EdgesOf(j.ID)))
		}
		if shown != 2*n {
			r.Fatalf("the listing shows %d dependencies", shown)
		}
		return runWorkers(r, n, gatherer)
	}},
	{"Qalter", func(r *workflowRig, n int) job.ID {
		workers, gatherer := r.submitMany(n), r.submit(0)
		for _, id := range workers {
			r.must(r.addDepends(gatherer, dependOn(job.AfterOK, id)...))
			r.batch()
		}
		return runWorkers(r, n, gatherer)
	}},
	{"Before", func(r *workflowRig, n int) job.ID {
		gatherer := r.submit(0, awaiting(n))
		var previous []job.Dependency // a chain, so that each worker has many ancestors to search for a circle
		for range n {
			id := r.submit(0, append(previous, dependOn(job.BeforeOK, gatherer)...)...)
			previous = dependOn(job.AfterOK, id)
			r.batch()
		}
		return runWorkers(r, n, gatherer)
	}},
	{"ArrayGathers", func(r *workflowRig, n int) job.ID {
		gatherer := r.submitWide(n, dependOn(job.AfterOK, r.submitMany(n)...)...)
		return runWorkers(r, n, gatherer.Element(n))
	}},
	{"ElementsRun", func(r *workflowRig, n int) job.ID {
		return runWorkers(r, n, r.submit(0, dependOn(job.AfterOK, elementsOf(r.submit(n), n)...)...))
	}},
	{"ElementsDeleted", func(r *workflowRig, n int) job.ID {
		workers := elementsOf(r.submit(n), n)
		gatherer := r.submit(0, dependOn(job.AfterAny, workers...)...)
		for _, id := range workers {
			r.must(r.Delete(r.alice, id, api.Deletion{}))
			r.batch()
		}
		return gatherer
	}},
	{"ManyGatherers", func(r *workflowRig, n int) job.ID {
		return runWorkers(r, n, r.submitMany(n, dependOn(job.AfterOK, r.submit(n))...)[n-1])
	}},
}

func runWorkers(r *workflowRig, n int, gatherer job.ID) job.ID {
	r.connect()
	r.runJobs(n - 1)
	r.expectState(gatherer, job.StateHeld)
	r.runJobs(1)
	return gatherer
}

func (r *workflowRig) expectReleased(id job.ID) {
	if j := r.Job(id); j.Phase == job.Complete || j.AllHolds() != 0 {
		r.Fatalf("%s is in state %s: %v", id, j.State(r.clock), j.Events)
	}
}

func TestAWorkflowStoresBytesInProportionToItsJobs(t *testing.T) {
	for _, workflow := range workflows {
		t.Run(workflow.name, func(t *testing.T) {
			var stored []int
			for _, n := range []int{maxEvents * 2, maxEvents * 6} { // a record grows until it has all its events
				r := newWorkflowRig(t)
				r.expectReleased(workflow.run(r, n))
				r.checkGraph()
				stored = append(stored, r.stored)
			}
			if stored[1] > 4*stored[0] {
				t.Errorf("%d bytes, and %d for three times the jobs", stored[0], stored[1])
			}
		})
	}
}

// onBolt is a rig on the embedded store.
func onBolt(b *testing.B) *workflowRig {
	db, err := store.Open(filepath.Join(b.TempDir(), "db"))
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { db.Close() })
	return newWorkflowRigOn(b, db, func(groups []store.Group) {
		if err := db.Commit(groups); err != nil {
			b.Fatal(err)
		}
	})
}

// measure reports the cost of what prepare returns.
func measure(b *testing.B, prepare func() (r *workflowRig, work func())) {
	var used, longest time.Duration
	stored := 0
	for range b.N {
		r, work := prepare()
		r.stored, r.longest = 0, 0
		before := r.processorTime()
		work()
		used += r.processorTime() - before
		stored += r.stored
		longest = max(longest, r.longest)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(used.Seconds()*1000/float64(b.N), "cpu-ms")
	b.ReportMetric(float64(stored)/1e6/float64(b.N), "stored-MB")
	b.ReportMetric(longest.Seconds()*1000, "batch-cpu-ms")
}

// The store is in memory here: a sync for each of 10,000 ends would hide all else.
func BenchmarkGrowthWorkflow(b *testing.B) {
	for _, workflow := range workflows {
		for _, n := range []int{job.MaxDependencies / 10, job.MaxDependencies} {
			b.Run(fmt.Sprint(workflow.name, "/", n), func(b *testing.B) {
				measure(b, func() (*workflowRig, func()) {
					disk := store.Memory{}
					r := newWorkflowRigOn(b, disk, func(groups []store.Group) {
						// This store searches all its keys for a range, and a new job has no payload to replace.
						disk.Apply(slices.DeleteFunc(groups, func(g store.Group) bool { return len(g) == 1 && g[0].End != "" }))
					})
					return r, func() { r.expectReleased(workflow.run(r, n)) }
				})
			})
		}
	}
}

// One failure cancels the workers, which releases their gatherer.
func BenchmarkGrowthScatterGather(b *testing.B) {
	for _, n := range []int{job.MaxDependencies / 10, job.MaxDependencies} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			measure(b, func() (*workflowRig, func()) {
				r := onBolt(b)
				first := r.submit(0)
				gatherer := r.submit(0, dependOn(job.AfterAny, r.submitMany(n, dependOn(job.AfterOK, first)...)...)...)
				r.drain()
				return r, func() {
					r.must(r.Delete(r.alice, first, api.Deletion{}))
					r.drain()
					r.expectReleased(gatherer)
				}
			})
		})
	}
}

func BenchmarkGrowthWideChange(b *testing.B) {
	for _, change := range wideChanges {
		for _, n := range []int{5000, 50_000} {
			b.Run(fmt.Sprint(change.name, "/", n), func(b *testing.B) {
				measure(b, func() (*workflowRig, func()) {
					r := onBolt(b)
					begin, changed := change.prepare(r, n)
					return r, func() {
						before := r.processorTime()
						r.must(begin())
						r.batch()
						r.longest = r.processorTime() - before
						r.drain()
						if got := changed(); got != n {
							b.Fatalf("%d jobs are changed", got)
						}
					}
				})
			})
		}
	}
}
