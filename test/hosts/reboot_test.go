//go:build hosts

package hosts

import (
	"fmt"
	"strings"
	"testing"
)

func TestTwentyNodesRebootUnderJobsThatCannotRerun(t *testing.T) {
	t.Parallel()
	b := boot(t, 20, 20)
	b.Apply(`
		server: {name: "lab", hosts: ["node1"], defaultQueue: "batch", keepCompleted: "1:00:00", operators: ["bob"]}
		nodes: "node[1-20]": np: 2
		queues: batch: {}
		usecp: [{from: "/home", to: "/home"}]
		mom: healthChecks: booted: {script: "test ! -e /run/nologin", interval: "0:01"}`)
	b.Root("node1", "mkdir /home/boots").Exits(0)

	// A command is for root alone. One that fails stops the rest, and reboots nothing.
	b.As("bob", "node1", "torsion reboot node2 --yes --run true").Exits(1).Says("only root on a server host")
	b.Torsion("reboot", "node[2-3]", "--yes", "--run", "echo no such kernel >&2; exit 100").Exits(1).
		Says("node2: failed: the command ended with status 100", "no such kernel", "node3: not rebooted")
	b.As("bob", "node1", "torsion reboot --status").Exits(0).Omits("no such kernel")
	b.Root("node1", "pbsnodes -c node2 && pbsnodes -o -N mine node3").Exits(0)

	// The stream runs on a node that does not reboot until last, as the head.
	b.Put("alice", "node1", "stream", `n=0
		until [ -e /home/boots/node1 ]; do
			n=$((n + 1))
			echo 'sleep 3; echo ran >>runs/$PBS_JOBID' | qsub -r n -j oe -o runs.out/ -l nodes=$((n % 3 + 1)),walltime=1:00 >>submitted || exit
			sleep 0.3
		done`)
	b.As("alice", "node1", "mkdir runs runs.out; setsid -f bash stream >stream.log 2>&1 </dev/null").Exits(0)
	b.Until("node1", "qstat | grep -q ' R '")

	// On the head, the command lets the stream end before the server goes.
	command := `cat /proc/sys/kernel/random/boot_id >>/home/boots/$TORSION_NODE; while pgrep -u alice -f 'bash strea[m]'; do sleep 0.1; done`
	b.Torsion("reboot", "node[1-20]", "--yes", "--batch", "5", "--run", command).Exits(0).
		Says("node1 is a head", "20 of 20 nodes rebooted; finished")

	for n := 1; n <= 20; n++ {
		// The command ran once, and the journal has one boot after that.
		b.Root(fmt.Sprint("node", n), `test $(wc -l </home/boots/$HOSTNAME) = 1 && ! cmp /home/boots/$HOSTNAME /proc/sys/kernel/random/boot_id &&
			test $(journalctl -q --list-boots | wc -l) = 2`).Exits(0)
	}
	b.Until("node1", "qstat >/tmp/jobs && ! grep -q ' [QRE] ' /tmp/jobs")
	submitted := strings.Fields(b.Root("node1", "cat /home/alice/submitted").OK())
	succeeded := strings.Count(b.Root("node1", "qstat -f").OK(), "exit_status = 0\n")
	runs := strings.Count(b.Root("node1", "cat /home/alice/runs/*").OK(), "ran")
	outputs := len(strings.Fields(b.Root("node1", "ls /home/alice/runs.out").OK()))
	t.Logf("%d jobs", len(submitted))
	if n := len(submitted); n < 20 || succeeded != n || runs != n || outputs != n {
		t.Errorf("of %d jobs, %d succeeded, with %d runs and %d outputs", n, succeeded, runs, outputs)
	}
	b.Root("node1", "pbsnodes -ln | tr -s ' '; torsion audit").Exits(0).Says("node3 offline mine\n", "begun, 5 at a time").Omits("node2 offline")
}
