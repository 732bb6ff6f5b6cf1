package sched

import "testing"

func (r *rig) setOutdated(name string, outdated bool) {
	n := r.Cluster.nodes[r.policy.index[name]].Node
	n.Outdated = outdated
	r.Cluster.SetNode(name, n)
}

func TestAJobWaitsForMomsThatWouldNotIgnorePartOfIt(t *testing.T) {
	r := newRig(t, `'nodes': {'n[1-2]': {'np': 4}}`)
	r.setOutdated("n1", true)
	for _, c := range [][2]string{
		{"select=2:ncpus=3:mpiprocs=1 walltime=100", "waits"},
		{"select=1:ncpus=1:mpiprocs=1 walltime=100", "n2:1"},
		{"select=1:ncpus=1 walltime=100", "n1:1"},
	} {
		if got := r.placed(c[0]); got != c[1] {
			t.Errorf("%q: %s, want %s", c[0], got, c[1])
		}
	}
	r.wantWhy(1, "it uses options that the moms of an earlier release would ignore, and waits for torsion apply to upgrade n1")
	r.setOutdated("n1", false)
	if plan := r.pass(); len(plan.Starts) != 1 {
		t.Error("it still waits after the upgrade")
	}
}
