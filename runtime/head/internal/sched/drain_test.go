package sched

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// A start without a date must stay with the nodes that have begun to drain for it, in whatever order the jobs end.
func TestAFloodWithoutWalltimesDoesNotStarveAJobThatHasAChoiceOfNodes(t *testing.T) {
	for _, policy := range []string{"fair", "easy", "responsive"} {
		for _, c := range []struct{ node, flood, wide string }{
			{`'np': 8`, "", "nodes=1:ppn=8"},
			{`'np': 8`, "", "nodes=1:ppn=4 walltime=600"},
			{`'np': 8`, "", "nodes=2:ppn=6"},
			{`'np': 8`, "", "procs=11"},
			{`'np': 16, 'mem': 8589934592`, "mem=1gb", "mem=6gb"},
			{`'np': 16, 'gpus': 8`, "nodes=1:gpus=1", "nodes=1:gpus=6"},
		} {
			r := newRig(t, fmt.Sprintf(`'nodes': {'n1': {%[1]s}, 'n2': {%[1]s}, 'n3': {%[1]s}}, 'scheduler': {'policy': '%s'}`, c.node, policy))
			r.submit("copies=24 " + c.flood)
			r.settle()
			r.submit("user=bob "+c.wide, "copies=1000 "+c.flood)
			random := rand.New(rand.NewPCG(1, 2))
			for range 150 {
				r.now++
				runs := slices.Collect(r.Cluster.Runs())
				r.endRun(runs[random.IntN(len(runs))], r.now)
				r.settle()
			}
			if _, started := r.starts[2]; !started {
				t.Errorf("under %s with %+v, bob's job has not started", policy, c)
			}
		}
	}
}
