package sched

import (
	"fmt"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// busyRig has every processor in use but those of one job, and waiting jobs of 100 users in that many cohorts.
func busyRig(b *testing.B, nodes, jobs, cohorts int) *rig {
	r := newRig(b, fmt.Sprintf(`'nodes': {'n[1-%d]': {'np': 8}}, 'users': {'*': {'fairshare': {'target': 1}}}`, nodes))
	for i := range 100 {
		r.submit(fmt.Sprintf("user=u%d ncpus=4 copies=%d walltime=%d", i, nodes/50-i/99, 1000+100*i))
	}
	r.runFor(10)
	for i := range cohorts {
		j := r.job(fmt.Sprintf("user=u%d nodes=%d:ppn=%d walltime=%d", i%100, 2+i%7, 1+i%8, 2000+i))
		for n := i; n < jobs; n += cohorts {
			r.Cluster.Add(&Job{ID: job.NewID(int64(1e6 + n)), Request: j.Request, Since: r.now, Copies: 1})
		}
	}
	return r
}

func BenchmarkPassWithNothingToStart(b *testing.B) {
	for _, size := range [][3]int{{100, 10_000, 100}, {100, 10_000, 10_000}, {10_000, 1_000_000, 10_000}} {
		b.Run(fmt.Sprintf("%d nodes %d jobs %d cohorts", size[0], size[1], size[2]), func(b *testing.B) {
			r := busyRig(b, size[0], size[1], size[2])
			for b.Loop() {
				if plan := Schedule(r.now, r.Snapshot, r.policy); len(plan.Starts) > 0 {
					b.Fatal("a job started")
				}
			}
		})
	}
}

// Here the jobs fit, but would delay a reserved one, so the pass must rank them all.
func BenchmarkFullPass(b *testing.B) {
	r := busyRig(b, 10_000, 1_000_000, 10_000)
	r.submit("nodes=10000:ppn=8 walltime=100 system=1")
	for i := range 1000 {
		r.submit(fmt.Sprintf("user=u%d walltime=%d", i%100, 20_000+i))
	}
	for b.Loop() {
		if plan := Schedule(r.now, r.Snapshot, r.policy); len(plan.Starts) > 0 || len(plan.Reserved) != 1 {
			b.Fatal("the plan is not one reservation")
		}
	}
}

func BenchmarkPassThatFillsTheCluster(b *testing.B) {
	r := newRig(b, `'nodes': {'n[1-10000]': {'np': 8}}`)
	r.submit("copies=1000000 walltime=100")
	for b.Loop() {
		if plan := Schedule(r.now, r.Snapshot, r.policy); len(plan.Starts) != 80_000 {
			b.Fatalf("%d jobs started", len(plan.Starts))
		}
	}
}

func BenchmarkEstimateAtTheBack(b *testing.B) {
	r := busyRig(b, 1000, 100_000, 1200)
	r.submit("nodes=8:ppn=8 walltime=9000 p=-1000")
	for b.Loop() {
		r.estimate(len(r.jobs) - 1)
	}
}
