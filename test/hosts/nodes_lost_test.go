//go:build hosts

package hosts

import (
	"fmt"
	"strings"
	"testing"
)

// waiter signs runs with its name and node, and lasts until a file named after that node appears.
const waiter = `#!/bin/bash
echo "$PBS_JOBNAME $(hostname)" >>runs
echo "ran on $(hostname)"
pbsdsh -u sleep 7777 &
until [ -e "go.$(hostname)" ]; do sleep 0.1; done
`

func lossyCluster(t *testing.T, nodes int) *bed {
	b := boot(t, nodes+1, nodes+1)
	b.Apply(fmt.Sprintf(`
		server: {name: "lab", hosts: ["node1"], defaultQueue: "batch", nodeDownAfter: 4, nodeLostAfter: 6}
		nodes: "node[2-%d]": np: 3
		queues: batch: {}
		usecp: [{host: "*", from: "/home", to: "/home"}]`, nodes+1))
	b.Put("alice", "node1", "wait.sh", waiter)
	return b
}

func (b *bed) awaitAttribute(job, attribute string) {
	b.Until("node1", fmt.Sprintf("qstat -f -1 %s | grep -q '%s'", job, attribute))
}

// A node of a two-node job dies for good: as the job's first node, and as its second.
func TestJobOnADeadNode(t *testing.T) {
	t.Parallel()
	b := lossyCluster(t, 3)
	b.Root("node1", "pbsnodes -o node4").Exits(0)
	b.As("alice", "node1", `set -e
		qsub -N second -r n -l nodes=node2+node3 wait.sh
		qsub -N first -r y -l nodes=2 wait.sh
		qsub -N deleted -l nodes=node3+node2 wait.sh`).Exits(0)
	b.Until("node1", `[ "$(wc -l </home/alice/runs)" = 3 ]`)
	b.Root("node1", "pbsnodes -c node4").Exits(0)

	b.Testbed("poweroff", "node3")
	b.As("alice", "node1", "qdel 2").Exits(0)
	b.Until("node1", "pbsnodes -l down | grep -q node3")
	b.awaitAttribute("2", "exit_status = 271")

	b.awaitAttribute("0", "job_state = C")
	b.As("alice", "node1", "qstat -f -1 0").Says("exit_status = -4", "node failure: node3")
	b.awaitAttribute("1", "start_count = 2")
	b.As("alice", "node1", "touch go.node2 go.node4").Exits(0)
	b.awaitAttribute("1", "exit_status = 0")

	b.Root("node2", "pgrep -u alice -a").Exits(1)
	b.Root("node1", "pbsnodes node2").Says("state = free").Omits("jobs = ")
}

func TestFlappingLink(t *testing.T) {
	t.Parallel()
	b := lossyCluster(t, 2)
	b.Root("node1", "pbsnodes -o node3").Exits(0)
	b.As("alice", "node1", "qsub -N flap wait.sh").Exits(0)
	b.Until("node1", "grep -q node2 /home/alice/runs")
	b.Root("node1", "pbsnodes -c node3 && pbsnodes -o -N 'bad cable' node2").Exits(0)

	for range 10 {
		b.Testbed("cut", "node2")
		b.Root("node2", "sleep 0.5").Exits(0) // the length of the cut
		b.Testbed("heal", "node2")
		heard := b.Root("node1", "pbsnodes node2 | grep -o 'rectime=[0-9]*'").OK()
		b.Until("node1", "! pbsnodes node2 | grep -q "+strings.TrimSpace(heard))
	}
	b.As("alice", "node1", "qstat -f 0").Says("job_state = R", "start_count = 1")

	// The stale copy ends during the long cut, with /home still in its reach.
	b.Testbed("cut", "node2")
	b.Until("node1", "grep -q node3 /home/alice/runs")
	b.As("alice", "node1", "touch go.node3").Exits(0)
	b.awaitAttribute("0", "exit_status = 0")
	b.As("alice", "node1", "touch go.node2").Exits(0)
	b.Testbed("heal", "node2")
	b.Until("node1", "! pbsnodes -l down | grep -q node2")
	b.Until("node2", "! pgrep -u alice")

	b.As("alice", "node1", "cat flap.o0").Says("ran on node3").Omits("node2")
	b.As("alice", "node1", "qstat -f 0").Says("exit_status = 0", "start_count = 2")
	b.Root("node1", "pbsnodes node2").Says("state = offline", "note = bad cable")
}
