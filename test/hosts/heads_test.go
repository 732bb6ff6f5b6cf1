//go:build hosts

package hosts

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"
)

// withHeads has node5 as the submit host and the only node.
func withHeads(heads ...string) string {
	return fmt.Sprintf(`
		server: {name: "lab", hosts: ["%s"], submitHosts: ["node5"], defaultQueue: "batch"}
		nodes: node5: np: 8
		queues: batch: {}`, strings.Join(heads, `", "`))
}

// killApplyAt kills an apply as soon as it has said a text.
func (b *bed) killApplyAt(text string, args ...string) {
	b.t.Helper()
	apply := b.start(append([]string{"torsion", "apply", "--yes"}, args...)...)
	apply.awaits(text)
	apply.stop(syscall.SIGKILL)
}

func (b *bed) leadingHead() string {
	b.t.Helper()
	_, rest, _ := strings.Cut(b.Root("node5", "torsion status").OK(), "Server: ")
	return strings.Fields(rest)[0]
}

// One job runs through it all: one head to three, each losing power, one replaced, an upgrade, a restore, and back to one.
func TestThreeHeadsFromOneLine(t *testing.T) {
	t.Parallel()
	b := boot(t, 5, 5)
	b.Apply(withHeads("node1"))
	b.As("alice", "node5", "echo true | qsub -W block=true").Exits(0)
	job := b.startJob("node5", "node5", "")

	b.Write(withHeads("node1", "node2", "node3"))
	b.Torsion("plan").Exits(2).Says("join the heads' store", "move the state")
	for _, text := range []string{"node1: starting torsion-store", "node1: starting torsion-server", "node3: starting torsion-store", "node2: member votes"} {
		b.killApplyAt(text)
	}
	b.Torsion("apply", "--yes").Exits(0)
	b.isSettled("node1", "node2", "node3")
	b.Torsion("doctor").Exits(0)
	b.Torsion("status").Says("Store: works on node1, node2, node3; 1 more may fail")

	// Each loses power while it leads.
	for due := map[string]bool{"node1": true, "node2": true, "node3": true}; len(due) > 0; {
		leader := b.leadingHead()
		if !due[leader] {
			b.Root(leader, "systemctl restart torsion-server").Exits(0)
			continue
		}
		delete(due, leader)
		b.Testbed("poweroff", leader)
		began := time.Now()
		b.Root("node5", "cd /home/alice; echo true | runuser -u alice /usr/local/bin/qsub").Exits(0)
		t.Logf("qsub answered %.1f s after %s lost power", time.Since(began).Seconds(), leader)
		if len(due) > 0 {
			b.Testbed("boot", leader)
			b.Until(leader, "torsion-store members && systemctl is-active torsion-server")
			continue
		}
		b.SSHConfig("Host " + leader + "\nConnectTimeout 1")
		heads := strings.Fields(strings.Replace("node1 node2 node3", leader, "node4", 1))
		replaceAndShrink(b, job, leader, heads)
	}
}

func replaceAndShrink(b *bed, job heldJob, dead string, heads []string) {
	next := anotherRelease(b.t, nil)
	b.Torsion("apply", "--yes", "--programs", next).Exits(1).Says("would lose the quorum", "no working member on "+dead)

	b.Write(withHeads(heads...) + "\n" + `backups: {every: "0:05", command: "cp $1 /home/draft && mv /home/draft /home/copy"}`)
	b.Torsion("apply", "--yes", "--programs", next, "--forget", dead).Exits(0).Says("expel "+dead, "node4: member votes", "member renewed")
	b.Torsion("status", "--programs", next).Says("1 more may fail", "Drift: none")
	job.stillRuns()

	// The backup is one that the server has taken by itself.
	b.Until("node4", "test -e /home/copy")
	writeFile(b.t, b.Home+"/saved", b.Root("node4", "cat /home/copy").Exits(0).Stdout)
	b.Torsion("restore", "--yes", "--programs", next, b.Home+"/saved").Exits(1).Says("--force")
	b.Torsion("restore", "--yes", "--force", "--programs", next, b.Home+"/saved").Exits(0)
	b.Torsion("status", "--programs", next).Says("1 more may fail", "Drift: none")

	b.Write(withHeads("node4"))
	b.killApplyAt("server uninstalled", "--programs", next)
	b.Torsion("apply", "--yes", "--programs", next).Exits(0).Says("state moved to the embedded store")
	b.Torsion("plan", "--programs", next).Exits(0)
	b.Root("node4", "test -s /var/lib/torsion/server/torsion.db && ! test -e /var/lib/torsion/store").Exits(0)
	job.stillRuns()
	job.release()
	job.hasFinished()
	b.Until("node4", `[ "$(cat /var/lib/torsion/server/accounting/* | grep -c ';E;')" = 5 ]`)
	b.Root("node4", "torsion audit").Exits(0).Says("new programs for the store")
	b.Root("node4", "tracejob 0").Says("Exit_status=0")
	for _, host := range heads {
		if host != "node4" {
			b.isBare(host)
		}
	}
}

// The cluster has three heads from the start, and they meet with what apply must find or mend.
func TestFaultsOfThreeHeads(t *testing.T) {
	t.Parallel()
	b := boot(t, 3, 3)
	b.Write(`server: {name: "lab", hosts: ["node1", "node2", "node3"], defaultQueue: "batch"}, queues: batch: {}, nodes: node3: np: 1`)
	b.lendProgram("node2", "/usr/sbin/nft")
	b.Root("node2", `nft "add table inet site; add chain inet site in { type filter hook input priority 0; }
		add rule inet site in iifname eth0 tcp dport 15010 reject"`).Exits(0)
	b.Torsion("apply", "--yes").Exits(1).Says("cannot connect to port 15010 of node2", "Nothing was changed")
	b.isBare("node1")
	b.Root("node2", "nft flush ruleset").Exits(0)
	b.Torsion("apply", "--yes").Exits(0)
	b.runsJobOn("node3")

	b.Root("node1", "systemctl stop torsion-store; yes | head -c 64K >/var/lib/torsion/store/data/member/snap/db").Exits(0)
	b.Root("node2", "systemctl stop torsion-store").Exits(0)
	b.Torsion("doctor").Exits(1).Says("its member of the heads' store does not work")
	b.Torsion("apply", "--yes").Exits(0).Says("node2: member started", "member node1 removed", "node1: member votes")
	b.isSettled("node1", "node2", "node3")
	b.Root("node1", "tracejob 0; grep -c ';E;' /var/lib/torsion/server/accounting/2*").Says("Exit_status=0", "\n1\n")

	b.Torsion("status").Says("Backups: the last is")

	b.Torsion("destroy", "--yes").Exits(0).Omits("etcd keeps")
	for _, host := range serverHosts {
		b.isBare(host)
	}
}

func BenchmarkThreeHeadsAndTwentyNodesToAFirstJob(b *testing.B) {
	hosts := boot(b, 23, 23)
	for b.Loop() {
		hosts.Apply(`
			server: {name: "lab", hosts: ["node1", "node2", "node3"], defaultQueue: "batch"}
			nodes: "node[4-23]": np: 1
			queues: batch: {}`)
		hosts.runsJobOn("node23")
		b.StopTimer()
		hosts.Torsion("destroy", "--yes").Exits(0)
		hosts.isBare("node2")
		b.StartTimer()
	}
}
