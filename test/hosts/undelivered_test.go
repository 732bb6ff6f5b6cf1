//go:build hosts

package hosts

import "testing"

func TestUninstallKeepsUndeliveredOutput(t *testing.T) {
	t.Parallel()
	const site = `
		server: {name: "lab", hosts: ["node1"], defaultQueue: "batch"}
		queues: batch: {}
		nodes: node1: np: 1
	`
	const folder = "/var/lib/torsion-undelivered"
	b := boot(t, 2, 2)
	b.Apply(site + "nodes: node2: np: 1")
	b.As("alice", "node1", "echo echo result | qsub -l nodes=node2 -W block=true -o missing/out").Says("not delivered")
	b.Write(site)
	b.Torsion("apply", "--yes", "--allow-removal").Exits(0).Says(folder + " on node2")
	b.As("alice", "node2", "cat "+folder+"/0.1.*.stdout").Exits(0).Says("result")
	b.As("bob", "node2", "cat "+folder+"/0.1.*.stdout").Exits(1).Says("Permission denied")

	b.As("alice", "node1", "echo 'echo so far; sleep 600' | qsub").Exits(0)
	b.Until("node1", "qcat 1 | grep 'so far'")
	b.Torsion("destroy", "--yes").Exits(0).Says(folder + " on node1")
	b.Root("node1", "cat "+folder+"/1.1.*.stdout").Exits(0).Says("so far")
}
