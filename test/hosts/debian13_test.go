//go:build hosts

package hosts

import "testing"

// TestDebian13 follows a cluster from bare hosts to bare hosts on the systemd, sshd and sudo of the next release.
func TestDebian13(t *testing.T) {
	t.Parallel()
	b := bootRelease(t, "trixie", 2)
	b.Testbed("vm")
	hosts := []string{"node1", "node2", "vm1"}
	for _, host := range hosts {
		b.Root(host, "cat /etc/os-release").Says(`VERSION_ID="13"`)
	}
	b.Apply(lab(`
		ssh: user: "admin"
		nodes: {node2: np: 2, vm1: np: 2}`))
	b.Torsion("plan").Exits(0)
	b.Torsion("status").Exits(0).Omits("polled", "not pinned")

	b.As("alice", "node1", `echo 'pbsdsh -u hostname' | qsub -l nodes=node2+vm1 -W block=true -o out && cat out`).
		Exits(0).Says("node2", "vm1")
	for _, node := range hosts[1:] {
		b.As("alice", "node1", `echo 'head -c 1G /dev/zero | tail; sleep 600' | qsub -l nodes=`+node+`,mem=50mb -W block=true -e hog.err; cat hog.err; rm hog.err`).
			Says("job killed: mem job total")

		job := b.startJob("node1", node, "")
		b.Root(node, "systemctl daemon-reload && systemctl restart torsion-mom").Exits(0)
		b.Root("node1", "systemctl restart torsion-server").Exits(0)
		job.stillRuns()
		job.release()
		job.hasFinished()
	}

	b.Torsion("destroy", "--yes").Exits(0).Says("Uninstalled 3 hosts")
	for _, host := range hosts {
		b.isBare(host)
	}
}
