package sched

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
)

// endOldest ends the run that began first, whatever its walltime.
func (r *rig) endOldest() {
	r.now++
	byStart := func(a, b *Run) int { return cmp.Compare(a.Started, b.Started) }
	r.endRun(slices.MinFunc(slices.Collect(r.Cluster.Runs()), byStart), r.now)
}

func TestAFloodWithoutWalltimesDoesNotStarveAJobThatNeedsPartOfANode(t *testing.T) {
	for _, policy := range []string{"fair", "easy", "responsive"} {
		for _, c := range []struct{ node, flood, wide string }{
			{`'np': 8`, "", "ncpus=4"},
			{`'np': 8`, "", "ncpus=2 walltime=600"},
			{`'np': 16, 'mem': 8589934592`, "mem=1gb", "mem=4gb"},
			{`'np': 16, 'gpus': 8`, "nodes=1:gpus=1", "nodes=1:gpus=4"},
		} {
			r := newRig(t, fmt.Sprintf(`'nodes': {'n1': {%s}}, 'scheduler': {'policy': '%s'}`, c.node, policy))
			r.submit("copies=8 " + c.flood)
			r.settle()
			r.submit("user=bob "+c.wide, "copies=1000 "+c.flood)
			for range 32 {
				r.endOldest()
				r.settle()
			}
			if _, started := r.starts[2]; !started {
				t.Errorf("under %s with %+v, bob's job has not started", policy, c)
			}
		}
	}
}

// Job 3 will start when job 1 ends, and leave two processors beside job 2.
func TestJobsWithoutWalltimesBackfillWhatAReservedStartLeaves(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 20}}, 'scheduler': {'policy': 'easy'}`)
	r.submit("ncpus=8", "ncpus=8", "ncpus=10", "", "", "")
	r.settle()
	r.wantOrder(1, 2, 4, 5)
	r.wantWhy(6, "starting it now would delay job 3, which is ahead of it and has reserved n1")
}
