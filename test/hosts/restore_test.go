//go:build hosts

package hosts

import (
	"fmt"
	"syscall"
	"testing"
)

// Node4 drains in the backup. Node5 leaves the files with the restore, and runs a job that the backup lacks.
func TestRestoreReachesRemovedNodes(t *testing.T) {
	t.Parallel()
	const site = `
		server: {name: "lab", hosts: ["%s"], defaultQueue: "batch"}
		nodes: "node[%s]": np: 1
		queues: batch: {}
		usecp: [{host: "*", from: "/home", to: "/home"}]`
	b := boot(t, 5, 5)
	b.Apply(fmt.Sprintf(site, "node1", "1,3-5"))
	draining := b.startJob("node1", "node4", "")
	b.Apply(fmt.Sprintf(site, "node1", "1,3,5"))
	b.Torsion("backup", "saved").Exits(0)
	later := b.startJob("node1", "node5", "")
	b.Root("node1", "pbsnodes -o -N 'bad dimm' node3").Exits(0)
	b.Until("node3", "grep dimm /var/lib/torsion/mom/memo.json")

	b.Testbed("poweroff", "node1")
	b.SSHConfig("Host node1\nConnectTimeout 2")
	draining.release()
	b.Write(fmt.Sprintf(site, "node2", "2,3"))
	b.Torsion("restore", "--yes", "--allow-removal", "saved").Exits(0).Says("these are dropped", "Draining: ").Omits("no job starts")
	draining.server, later.server = "node2", "node2"
	draining.hasFinished()
	later.stillRuns()
	b.Root("node2", "pbsnodes -ln").Says("bad dimm")
	b.As("alice", "node2", "echo true | qsub -W block=true").Exits(0)

	// A draining node's mom is drift like any other's.
	b.Root("node5", "systemctl stop torsion-mom").Exits(0)
	b.Torsion("plan").Exits(2).Says("start torsion-mom", "drain (running jobs: 1)")
	b.Torsion("doctor").Exits(1).Says("node5: it is draining")
	b.Torsion("apply", "--yes").Exits(0).Says("Draining: node5")
	later.release()
	later.hasFinished()
	b.Torsion("apply", "--yes").Exits(0)
	b.isBare("node4")
	b.isBare("node5")
	b.isSettled("node2", "node3")
}

func TestAWipedServerWaitsForAPersonAndReusesNoNumber(t *testing.T) {
	t.Parallel()
	b := boot(t, 2, 2)
	b.Apply(lab("nodes: node2: np: 1\nserver: nextJobNumber: 7000000"))
	b.runsJobOn("node2")
	b.Apply(lab("nodes: node2: np: 1"))

	b.Root("node1", "systemctl stop torsion-server; rm -r /etc/torsion; "+wipe).Exits(0)
	watch := b.start("torsion", "apply", "--watch", "--interval", "1s")
	watch.awaits("node1 has lost the cluster's state")
	watch.stop(syscall.SIGTERM).Exits(0)
	b.Root("node1", "! test -e /var/lib/torsion/server").Exits(0)
	b.Torsion("apply", "--yes").Exits(0).Says("job numbers go on from 9000000")
	b.As("alice", "node1", "echo true | qsub -h").Says("9000000.lab")

	// This time systemd starts the empty server, and no job has run since the last.
	b.Root("node1", "systemctl stop torsion-server; rm -r /var/lib/torsion/server; systemctl start torsion-server").Exits(0)
	watch = b.start("torsion", "apply", "--watch", "--interval", "1s")
	watch.awaits("node1 has lost the cluster's state")
	watch.stop(syscall.SIGTERM).Exits(0)
	b.Torsion("apply", "--yes").Exits(0).Says("node1 has an empty store")
	b.As("alice", "node1", "echo true | qsub -h").Says("11000000.lab")
}

func TestUsersCannotReadHooks(t *testing.T) {
	t.Parallel()
	b := boot(t, 1, 1)
	site := lab("nodes: node1: np: 1\nmom: prologue: script: \"true hunter2\"\nmom: prologueUser: script: \"echo for the user\"")
	const search = `grep -rs hunter2 /etc/torsion /etc/torsion/cluster.cue /var/lib/torsion /var/lib/torsion/mom/runs/*/prologue
		torsion status; torsion export; torsion history; qmgr -c 'print server'; true`
	b.Apply(site)
	b.As("alice", "node1", search).Omits("hunter2")
	b.As("alice", "node1", `echo 'cat $(dirname $PBS_NODEFILE)/prologue' | qsub -W block=true -j oe -o out; cat out`).
		Says("for the user", "Permission denied").Omits("hunter2")

	// As an earlier release left it.
	b.Root("node1", "chmod -R go+rX /etc/torsion").Exits(0)
	b.Torsion("plan").Exits(2).Says("restrict /etc/torsion")
	b.keepsDaemons(func() { b.Torsion("apply", "--yes").Exits(0) }, "node1")
	b.Root("node1", "stat -c %a /etc/torsion /etc/torsion/cluster.cue").Says("700\n600")

	b.Apply(site + "queues: added: {}\n")
	b.Root("node1", "stat -c %a /etc/torsion /etc/torsion/cluster.cue").Says("700\n600")
	b.Root("node1", `echo 'mom: prologue: script: "other"' >>/etc/torsion/cluster.cue`).Exits(0)
	b.Until("node1", "torsion status | grep hunter2")
	b.As("alice", "node1", search).Says("Refused edit", "mom.prologue.script").Omits("hunter2")
}
