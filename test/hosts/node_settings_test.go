//go:build hosts

package hosts

import "testing"

// node2 and node3 keep their TMPDIRs in folders that the other lacks. node5 has a /home of its own, and so no usecp.
const unlikeNodes = `
	server: {name: "lab", hosts: ["node1"], defaultQueue: "batch", operators: ["alice"], killDelay: 1}
	queues: batch: {}
	usecp: [{from: "/home", to: "/home"}]
	nodes: node2: {np: 2, mom: tmpDir: "/var/tmp/two"}
	nodes: node3: {np: 2, mom: {tmpDir: "/var/tmp/three", ulimits: nofile: 777}}
	nodes: node4: np: 2
	nodes: node5: np: 2
`

func TestNodesThatDiffer(t *testing.T) {
	t.Parallel()
	b := cluster(t, unlikeNodes)
	b.Torsion("doctor").Exits(1).Says("node5", "though usecp says so")
	b.Apply(unlikeNodes + "nodes: node5: usecp: []")
	b.Torsion("doctor").Omits("though usecp says so")
	b.As("alice", "node1", "echo hostname | qsub -W block=true -l nodes=node5 -o far && cat far").Exits(0).Says("node5")

	b.Root("node2", "mkdir -pm 1777 /var/tmp/two").Exits(0)
	b.Root("node3", "mkdir -pm 1777 /var/tmp/three").Exits(0)
	b.As("alice", "node1", scriptHelpers+`
		echo 'readlink -f $(mktemp); echo files $(ulimit -n)' >rank
		echo 'mpirun.mpich sh $PBS_O_WORKDIR/rank' | qsub -W block=true -l nodes=node2+node3 -j oe -o out
		cat out`).Exits(0).Says("/var/tmp/two/", "/var/tmp/three/", "files 777")
	for _, node := range []string{"node2", "node3"} {
		b.Until(node, `test -z "$(find /var/lib/torsion/mom/tmp /var/tmp/two /var/tmp/three -mindepth 1 2>/dev/null)"`)
	}
	checkPinningAfterResume(b, "node1", "node4")
}

// checkPinningAfterResume has a job resume on another CPU than it began on, which the next mom must know.
func checkPinningAfterResume(b *bed, submit, node string) {
	helpers := scriptHelpers + `cd
		start() { echo "exec sleep $1" | qsub -l nodes=` + node + ` -o /dev/null -e /dev/null >$1.id; await sh -c "qstat $(cat $1.id) | grep ' R '"; }
`
	const apart = `cpus() { grep Cpus_allowed_list /proc/$(pgrep -fx "sleep $1")/status; }
		a=$(cpus $1) && b=$(cpus $2) && test "$a" != "$b"`
	b.As("alice", submit, helpers+"start 7011").Exits(0)
	b.Until(node, "pgrep -fx 'sleep 7011'")
	b.As("alice", submit, helpers+"await qsig -s suspend $(cat 7011.id); start 7012").Exits(0)
	b.Until(node, "pgrep -fx 'sleep 7012'")
	b.As("alice", submit, "qsig -s resume $(cat 7011.id)").Exits(0)
	b.Until(node, "set 7011 7012; "+apart)
	b.Root(node, "systemctl restart torsion-mom").Exits(0)
	b.As("alice", submit, helpers+"qdel $(cat 7012.id); start 7013").Exits(0)
	b.Until(node, "set 7011 7013; "+apart)
	b.As("alice", submit, "qdel $(cat 7011.id 7013.id)").Exits(0)
	b.Until(node, "! pgrep -x sleep -u alice")
}
