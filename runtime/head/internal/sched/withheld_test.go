package sched

import "testing"

func TestWithheldMemoryDelaysOnlyTheJobsThatNeedIt(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 4, 'mem': '8gb'}}`)
	r.Cluster.SetNode("n1", Node{Procs: 4, Mem: 8 << 30, WithheldMem: 3 << 30, Up: true})
	r.submit("mem=6gb walltime=10", "mem=4gb walltime=10", "walltime=10")
	r.runFor(50)
	r.wantWhy(1, "it needs 6gb of memory and the nodes that suit it have 5gb of memory free; busy: n1")
	r.setUp("n1", true)
	r.wantStarts(50, 0, 0)
}
