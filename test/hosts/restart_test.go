//go:build hosts

package hosts

import (
	"fmt"
	"strings"
	"testing"
)

func TestJobsOutliveTheDaemons(t *testing.T) {
	t.Parallel()
	t.Run("containers", func(t *testing.T) {
		t.Parallel()
		b := boot(t, 2, 2)
		b.Apply(lab("nodes: node2: np: 2"))
		outliveTheDaemons(b, "node1", "node2")
	})
	t.Run("cgroup v2", func(t *testing.T) {
		t.Parallel()
		b := vmCluster(t, strings.ReplaceAll(lab("nodes: node1: np: 2"), "node1", "vm1"))
		outliveTheDaemons(b, "vm1", "vm1")
	})
}

func outliveTheDaemons(b *bed, server, node string) {
	long, short := b.startJob(server, node, "-l mem=100mb"), b.startJob(server, node, "")
	// The job's cgroups, and its memory limit in either version.
	confinement := fmt.Sprintf(`cat /proc/%s/cgroup; shopt -s nullglob; while IFS=: read -r _ _ path; do
		for f in /sys/fs/cgroup$path/{,../}memory.ma[x] /sys/fs/cgroup/memory$path/memory.limit_in_byte[s]; do cat $f; done
		done </proc/%[1]s/cgroup`, long.pid)
	confined := b.Root(node, confinement).Says("torsion-jobs", "104857600").OK()

	b.Root(node, "systemctl stop torsion-mom").Exits(0)
	short.release()
	b.Until(node, "! kill -0 "+short.pid)
	b.Root(node, "systemctl start torsion-mom").Exits(0)
	short.hasFinished()

	b.Root(node, "systemctl restart torsion-mom && systemctl daemon-reload && systemctl daemon-reexec").Exits(0)
	killed := b.Root(node, "systemctl show --value -p MainPID torsion-mom").OK()
	b.Root(node, "kill -KILL "+killed).Exits(0)
	b.Until(node, "systemctl is-active torsion-mom && test $(systemctl show --value -p MainPID torsion-mom) != "+killed)
	b.Root(server, "systemctl restart torsion-server").Exits(0)
	long.stillRuns()

	b.Torsion("apply", "--yes", "--programs", anotherRelease(b.t, nil)).Exits(0).
		Says("restart torsion-server (another program)", "restart torsion-mom (another program)").Omits("torsion-jobs")
	long.stillRuns()
	if now := b.Root(node, confinement).OK(); now != confined {
		b.t.Fatalf("the job's confinement was\n%s\nand is\n%s", confined, now)
	}
	b.Until(server, "qstat -f "+long.id+" | grep 'resources_used.mem = [1-9]'")
	b.As("alice", server, "qdel "+long.id).Exits(0)
	b.Until(node, "! kill -0 "+long.pid)
	b.Until(server, "qstat -f "+long.id+" | grep 'job_state = C'")
}

func TestUpgradeStopsAtTheFirstFailure(t *testing.T) {
	t.Parallel()
	b := boot(t, 4, 4)
	b.Apply(lab(`nodes: "node[2-4]": np: 2`))
	job := b.startJob("node1", "node3", "")
	program := func(host string) string { return b.Root(host, "readlink /usr/local/bin/torsion-node").OK() }
	old := program("node1")

	// true passes for a program until it is asked to be a daemon.
	b.keepsDaemons(func() {
		b.Torsion("apply", "--yes", "--programs", anotherRelease(t, map[string]string{"torsion": "/bin/true"})).Exits(1).
			Says("node1: torsion-server did not come up", "rolled back", "no further host was touched")
		b.Torsion("apply", "--yes", "--programs", anotherRelease(t, map[string]string{"torsion-node": "/bin/false"})).Exits(1).
			Says("node1: torsion-mom did not come up", "does not run", "node4: not touched: the rollout stopped at node1")
	}, "node2", "node3", "node4")
	b.Torsion("apply", "--yes").Exits(0)

	// These programs work, but not on node3.
	next := anotherRelease(t, nil)
	b.Put("root", "node3", "/etc/systemd/system/torsion-mom.service.d/picky.conf",
		fmt.Sprintf("[Service]\nExecStartPre=/bin/sh -c 'readlink /usr/local/bin/torsion-node | grep -qx %s'\n", old))
	b.Root("node3", "systemctl daemon-reload").Exits(0)
	b.keepsDaemons(func() {
		b.Torsion("apply", "--yes", "--batch", "1", "--programs", next).Exits(1).
			Says("2 hosts failed", "node3: torsion-mom did not come up", "rolled back", "node4: not touched: the rollout stopped at node3")
	}, "node4")
	if program("node2") == old || program("node3") != old || program("node4") != old {
		t.Fatal("want new programs on node2 alone")
	}
	job.stillRuns()
	for _, node := range []string{"node2", "node3", "node4"} {
		b.runsJobOn(node)
	}

	b.Root("node3", "rm -r /etc/systemd/system/torsion-mom.service.d; systemctl daemon-reload").Exits(0)
	b.Torsion("apply", "--yes", "--programs", next).Exits(0)
	b.Torsion("plan", "--programs", next).Exits(0)
	job.stillRuns()
	job.release()
	job.hasFinished()
	// The first release stays, because the process that holds the jobs' cgroup runs it.
	b.Root("node1", "ls /usr/local/libexec/torsion | wc -l").Says("2")

	b.greetAs("node4", `{"version":99,"session":true}`).Says("refusal", "99", "1")
}

// greetAs opens a connection to the server with a host's credentials, and returns the answer.
func (b *bed) greetAs(host, greeting string) result {
	b.t.Helper()
	return b.greetWith(b.credentialsOf(host), greeting)
}

func (b *bed) credentialsOf(host string) string {
	b.t.Helper()
	file := b.Home + "/" + host + ".pem"
	writeFile(b.t, file, b.Root(host, "cat /var/lib/torsion/mom/host.{key,crt}").OK()+"\n")
	return file
}

func (b *bed) greetWith(credentials, greeting string) result {
	b.t.Helper()
	cmd := b.Laptop("timeout", "60", "openssl", "s_client", "-quiet", "-connect", "node1:15001", "-cert", credentials)
	cmd.Stdin = strings.NewReader(greeting + "\n")
	return capture(b.t, "greeting "+greeting, cmd)
}
