//go:build hosts

package hosts

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

const fiveHosts = `
	ssh: user: "admin"
	server: submitHosts: ["node2"]
	nodes: "node[3-5]": np: 2`

// TestBootstrap follows a cluster from bare hosts to bare hosts, as a sudo user.
func TestBootstrap(t *testing.T) {
	t.Parallel()
	all := []string{"node1", "node2", "node3", "node4", "node5"}
	b := boot(t, 5, 4)
	b.Root("node2", "echo 'echo the old qsub' >/usr/local/bin/qsub").Exits(0)
	b.Root("node4", "echo 'UMASK 077' >>/etc/login.defs; echo 'Defaults umask=077' >/etc/sudoers.d/strict").Exits(0)
	b.Write(lab(fiveHosts))

	b.Torsion("plan").Exits(2).Says("a new cluster, lab", "node3, node4, node5", "install torsion-node", "start torsion-server").Omits("\x1b")
	b.Torsion("apply").Exits(1).Says("Apply this?", "not confirmed")
	b.Torsion("doctor").Exits(0)
	b.isBare("node1")
	b.Torsion("apply", "--yes").Exits(0).Says("Revision 1 is in force; 5 hosts changed")
	b.Torsion("plan").Exits(0)
	b.isSettled(all...)

	for _, node := range all[2:] {
		b.As("alice", "node2", fmt.Sprintf(`echo 'echo $(id -un)@$(hostname)' | qsub -l nodes=%s -W block=true -o %[1]s.out && cat %[1]s.out`, node)).
			Exits(0).Says("alice@" + node)
	}
	jobsAreTheirOwners(b)
	userOfNSSAloneRunsJobs(b)
	b.As("alice", "node2", "torsion status").Exits(0).Says("node1, node2, node3, node4, node5: up").Omits("Drift")

	b.keepsDaemons(func() {
		b.Write(lab(fiveHosts + "\nusecp: [{host: \"*\", from: \"/home\", to: \"/home\"}]\nscheduler: policy: \"fcfs\""))
		b.Torsion("status").Exits(0).Says("are not those of revision 1", "fcfs")
		b.Torsion("apply", "--yes").Exits(0).Says("usecp", "Revision 2 is in force; 0 hosts changed")
	}, all...)
	b.Root("node1", "cat /etc/torsion/cluster.cue").Says("fcfs")
	doctorFindsFaults(b)
	revisionsGoBack(b)

	for _, host := range []string{"node1", "node3"} {
		b.Testbed("poweroff", host)
		b.Testbed("boot", host)
	}
	b.runsJobOn("node3")

	b.startJob("node1", "node4", "")
	b.Torsion("destroy").Exits(1).Says("It kills 1 running job", "not confirmed")
	b.Torsion("destroy", "--yes").Exits(0).Says("Uninstalled 5 hosts")
	b.Root("node2", "cat /usr/local/bin/qsub && rm /usr/local/bin/qsub").Says("the old qsub")
	for _, host := range all {
		b.isBare(host)
	}
	b.Torsion("destroy", "--yes").Exits(0).Says("Uninstalled 0 hosts")
}

func jobsAreTheirOwners(b *bed) {
	id := b.As("alice", "node2", "echo true | qsub -h -N mine").OK()
	for _, command := range []string{"qdel", "qalter -N bobs", "qrls"} {
		if r := b.As("bob", "node2", command+" "+id).Says("Unauthorized"); r.Status == 0 {
			b.t.Fatal(r)
		}
	}
	b.As("alice", "node2", fmt.Sprintf("qstat -f %s && qdel %[1]s", id)).Exits(0).Says("Job_Name = mine", "job_state = H")
}

func userOfNSSAloneRunsJobs(b *bed) {
	for _, host := range []string{"node1", "node2", "node3"} {
		b.Root(host, `set -e; cd /var/lib/extrausers
			echo 'carol:x:2001:2001::/home/carol:/bin/bash' >passwd; printf 'carol:x:2001:\nphysics:x:3000:carol\n' >group
			sed -i -E 's/^(passwd|group):.*/& extrausers/' /etc/nsswitch.conf; install -d -o 2001 -g 2001 /home/carol`).Exits(0)
	}
	b.Root("node2", `cd /home/carol; echo id | setpriv --reuid carol --regid carol --init-groups --reset-env qsub -l nodes=node3 -W block=true -o out && cat out`).
		Exits(0).Says("uid=2001(carol) gid=2001(carol)", "3000(physics)")
}

func doctorFindsFaults(b *bed) {
	b.Root("node5", "sed -i 's/^bob:x:1002/bob:x:1500/' /etc/passwd").Exits(0)
	// Containers share a clock, so this host's date is made to lie.
	b.Root("node4", `mv /usr/bin/date /usr/bin/date.real; printf '#!/bin/sh\nexec date.real -d "90 seconds" "$@"\n' >/usr/bin/date; chmod 755 /usr/bin/date`).Exits(0)
	b.Torsion("doctor").Exits(1).Says("ok    ports", "node4: its clock is 1m3", "node4, node5: there is no user carol",
		"node5: bob has uid 1500", "node5: /home is not the /home of node2").Omits("node3")
	if marks := b.Root("node1", "find /home -name '.torsion-doctor*'").OK(); marks != "" {
		b.t.Fatal("left behind:", marks)
	}
}

func revisionsGoBack(b *bed) {
	b.Root("node1", `qmgr -c 'set queue batch resources_max.walltime = 2:00:00'`).Exits(0)
	b.Torsion("plan").Exits(0).Says("Overrides by qmgr", "walltime")
	b.Torsion("export").Exits(0).Says("fcfs", "2:00:00")
	b.Torsion("rollback").Exits(0).Says("Revision 3 is in force, with the files of revision 1")
	b.Torsion("history").Exits(0).Says("apply", "rollback to 1", "fcfs")
	b.Torsion("plan").Exits(2).Says("against revision 3")
	b.Write(lab(fiveHosts))
	b.Torsion("apply", "--yes", "--prune").Exits(0).Says("Overrides dropped")
	b.Root("node1", "torsion export").Exits(0).Omits("fcfs", "2:00:00")
}

func TestNothingChangesWithoutPrograms(t *testing.T) {
	t.Parallel()
	b := boot(t, 2, 2)
	b.Write(lab("nodes: node2: np: 1"))
	b.Root("node2", `mv /usr/bin/uname /usr/bin/uname.real
		printf '#!/bin/sh\nuname.real "$@" | sed s/x86_64/aarch64/\n' >/usr/bin/uname; chmod 755 /usr/bin/uname`).Exits(0)
	b.Torsion("apply", "--yes").Exits(1).Says("node2: no programs for linux/arm64", "make dist")
	b.isBare("node1")

	b.Write(lab(`nodes: again: {np: 1, address: "198.51.100.1"}`))
	b.Torsion("apply", "--yes").Exits(1).Says("node1 and again are the same machine")
	b.isBare("node1")
}

func TestStalePlansAndSecondAppliesAreRefused(t *testing.T) {
	t.Parallel()
	b := boot(t, 1, 1)
	b.Apply(lab("nodes: node1: np: 1"))

	b.Write(lab("nodes: node1: np: 2"))
	_, rest, _ := strings.Cut(b.Torsion("plan").Exits(2).Stdout, "Plan ")
	id, _, _ := strings.Cut(rest, ":")
	asking := b.start("torsion", "apply")
	asking.awaits("Apply this?")
	b.Apply(lab("nodes: node1: np: 3"))
	fmt.Fprintln(asking.Stdin, "yes")
	asking.wait().Exits(1).Says("stale")
	b.Write(lab("nodes: node1: np: 2"))
	b.Torsion("apply", "--yes", "--plan", id).Exits(1).Says("stale")
	b.Root("node1", "pbsnodes").Says("np = 3")

	// Destroy holds the lock while it asks.
	holder := b.start("torsion", "destroy")
	holder.awaits("Type the cluster's name")
	laptop, _ := os.Hostname()
	b.Torsion("apply", "--yes").Exits(1).Says("another apply is at work: root@" + laptop)
	holder.stop(syscall.SIGKILL)

	_, rest, _ = strings.Cut(b.Torsion("plan").Exits(2).Stdout, "Plan ")
	id, _, _ = strings.Cut(rest, ":")
	b.Torsion("apply", "--yes", "--plan", id).Exits(0)
	b.Root("node1", "pbsnodes").Says("np = 2")
}

func BenchmarkBootstrap(b *testing.B) {
	for _, n := range []int{4, 20} {
		b.Run(fmt.Sprint(n, "-hosts"), func(b *testing.B) {
			hosts := boot(b, n, n)
			hosts.Write(lab(fmt.Sprintf(`nodes: "node[2-%d]": np: 2`, n)))
			for b.Loop() {
				hosts.Torsion("apply", "--yes").Exits(0)
				b.StopTimer()
				hosts.Torsion("destroy", "--yes").Exits(0)
				b.StartTimer()
			}
		})
	}
}

func BenchmarkEmptyPlanOf20Hosts(b *testing.B) {
	hosts := boot(b, 20, 20)
	hosts.Apply(lab(`nodes: "node[2-20]": np: 2`))
	for b.Loop() {
		// Logging in costs more once a host has stopped the last login's user manager.
		b.StopTimer()
		hosts.Until("node1", "! systemctl is-active user@0")
		b.StartTimer()
		hosts.Torsion("plan").Exits(0)
	}
}
