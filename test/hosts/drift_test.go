//go:build hosts

package hosts

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
)

const wipe = `systemctl stop torsion-mom torsion-jobs
	rm -rf /etc/systemd/logind.conf.d/zz-torsion.conf /var/lib/torsion /usr/local/libexec/torsion /usr/local/bin/* /etc/systemd/system/{,*/}torsion*; systemctl daemon-reload`

func TestDriftAndPartialRollout(t *testing.T) {
	t.Parallel()
	b := boot(t, 6, 6)
	b.Apply(lab(`nodes: "node[2-5]": np: 1`))

	b.Testbed("cut", "node2")
	b.SSHConfig("Host node2\nConnectTimeout 2")
	b.Root("node3", "sed -i s/WatchdogSec=60/WatchdogSec=61/ /etc/systemd/system/torsion-mom.service; rm /usr/local/bin/qstat").Exits(0)
	b.Root("node4", wipe).Exits(0)
	b.Write(lab(`nodes: "node[2-6]": np: 1` + "\n" + `usecp: [{host: "*", from: "/home", to: "/home"}]`))
	b.Torsion("plan").Exits(1).Says("! node2: unreachable", "write torsion-mom.service (differs)", "link qstat (missing)", "node4, node6")

	// This proxy hangs up in the middle of the upload to node6.
	b.SSHConfig("Host node2\nConnectTimeout 2\nHost node6\nProxyCommand bash -c 'exec 3<>/dev/tcp/%h/%p; { stdbuf -o0 head -c 1000000 >&3; kill $$; } <&0 & exec cat <&3'")
	b.keepsDaemons(func() {
		b.Torsion("apply", "--yes").Exits(1).Says("2 hosts failed", "node2: unreachable", "node6: write /usr/local/libexec/torsion/")
	}, "node1", "node5")
	if whole := b.Root("node6", "find /usr/local/{bin,libexec} -name 'torsion-node'").OK(); whole != "" {
		t.Fatal("half a file is in place:", whole)
	}
	b.runsJobOn("node4")
	b.Torsion("status").Exits(0).Says("node6: down, not installed", "Drift, which", "! node2")

	b.Testbed("heal", "node2")
	b.SSHConfig("")
	b.Torsion("apply", "--yes").Exits(0)
	eventually(t, "every mom has the revision", func() bool {
		return strings.Contains(b.Torsion("status").OK(), "node1, node2, node3, node4, node5, node6: up\n")
	})
	b.isSettled("node1", "node2", "node3", "node4", "node5", "node6")
	b.runsJobOn("node2")
	b.runsJobOn("node6")

	// SSH reaches this host, but the server does not.
	b.Testbed("cut", "node5", "node1")
	b.Write(lab(`nodes: "node[2-6]": np: 2`))
	b.Torsion("apply", "--yes", "--timeout", "5s").Exits(1).Says("node5 cannot connect to the server at node1:15001")
	b.Testbed("heal", "node5", "node1")

	b.Root("node1", "systemctl stop torsion-server; rm -r /etc/torsion; "+wipe).Exits(0)
	b.Torsion("status").Exits(1).Says("the server does not answer")
	b.Torsion("apply", "--yes").Exits(0).Says("node1 has no store", "the server does not know its key")
	b.runsJobOn("node5")
}

func TestApplyGoesOnAfterAnInterrupt(t *testing.T) {
	t.Parallel()
	b := boot(t, 2, 2)
	b.Write(lab("nodes: node2: np: 1"))
	for _, cut := range []struct {
		at     string
		signal syscall.Signal
	}{{"uploading torsion", syscall.SIGINT}, {"starting torsion-server", syscall.SIGKILL}, {"node2: enrolling", syscall.SIGKILL}} {
		apply := b.start("torsion", "apply", "--yes")
		apply.awaits(cut.at)
		apply.stop(cut.signal)
	}
	b.Torsion("apply", "--yes").Exits(0)
	b.isSettled("node1", "node2")
	b.runsJobOn("node2")

	// With the server away, the change of configuration is shown and asked about once it is back.
	b.Root("node1", "systemctl stop torsion-server").Exits(0)
	b.Write(lab("nodes: node2: np: 5"))
	apply := b.start("torsion", "apply")
	fmt.Fprint(apply.Stdin, "yes\nno\n")
	apply.wait().Exits(1).Says("the server is not running", "np: 1 -> 5")
	b.Root("node1", "pbsnodes").Exits(0).Says("np = 1")
}

func TestWatchAppliesEditsAndRepairsDrift(t *testing.T) {
	t.Parallel()
	b := boot(t, 3, 3)
	nodes := `nodes: "node[2-3]": np: 1`
	b.Write(lab(nodes))
	watch := b.start("torsion", "apply", "--watch", "--interval", "1s")
	watch.awaits("applied")
	b.Write(lab(nodes + "\nqueues: added: {}"))
	b.Until("node1", "qstat -Q added")

	b.Write(lab(nodes + "\nqueues: added: enabeld: true"))
	watch.awaits("cluster.cue:5:16")
	b.Root("node2", "systemctl disable --now torsion-mom").Exits(0)
	b.Root("node3", wipe).Exits(0)
	b.Root("node1", `echo '# mine' >>/etc/systemd/system/torsion-server.service
		cp /bin/true /tmp/wrong; mv /tmp/wrong "$(readlink /usr/local/bin/torsion-node)"`).Exits(0)
	b.Until("node1", "! grep mine /etc/systemd/system/torsion-server.service && torsion-node --version | grep torsion-node")
	b.Until("node2", "systemctl is-enabled torsion-mom")
	b.runsJobOn("node2")
	b.runsJobOn("node3")

	b.Write(`server: {name: "lab", hosts: ["node1"]}`)
	watch.awaits("edit refused: this removes")
	b.Root("node1", "qstat -Q added").Exits(0)
	watch.stop(syscall.SIGTERM).Exits(0)
}

func TestBadConfigurationAndRemovals(t *testing.T) {
	t.Parallel()
	b := boot(t, 4, 4)
	kept := `nodes: "node[2-3]": np: 1`
	good := lab(kept + "\nnodes: node4: {np: 1, properties: [\"rare\"]}\nqueues: old: {}")
	b.Apply(good)
	job := b.startJob("node1", "node4", "-q old")
	stranded := b.As("alice", "node1", "echo true | qsub -l nodes=1:rare").OK()

	for text, finding := range map[string]string{
		good[:40]:                          "cluster.cue:2:",
		good + "queues: old: startd: true": "cluster.cue:7:14",
		strings.Replace(good, `"batch"`, `"bach"`, 1): "cluster.cue:2:41",
	} {
		b.Write(text)
		b.Torsion("apply", "--yes").Exits(1).Says(finding)
		b.Put("root", "node1", "/etc/torsion/cluster.cue", "package cluster\n"+text)
		b.Until("node1", "torsion status | grep -F "+finding)
	}
	b.Root("node1", "systemctl restart torsion-server && qstat -Q old").Exits(0)
	b.Write(good)
	b.Torsion("status").Exits(0).Says("revision 1 stays in force", "cluster.cue:")
	job.stillRuns()

	b.Write(lab(kept))
	b.Torsion("plan").Exits(2).Says("could no longer run", stranded+" of alice", "Jobs that drain", job.id+" of alice", "drain (running jobs: 1)")
	b.Torsion("apply", "--yes").Exits(0).Says("Draining: node4")
	b.Torsion("status").Exits(0).Says("draining 1 job").Omits("Refused")
	job.stillRuns()
	credentials := b.credentialsOf("node4")
	job.release()
	job.hasFinished()
	b.Torsion("apply", "--yes").Exits(0).Says("uninstall")
	b.isBare("node4")
	b.greetWith(credentials, `{"version":1,"session":true}`).Says("refusal").Omits("epoch")

	b.Write(lab(""))
	b.Torsion("apply", "--yes").Exits(1).Says("--allow-removal")
	b.runsJobOn("node2")
	b.Testbed("poweroff", "node3")
	b.SSHConfig("Host node3\nConnectTimeout 2")
	b.Torsion("apply", "--yes", "--allow-removal").Exits(1).Says("1 host failed", "--forget node3")
	b.isBare("node2")
	b.Torsion("apply", "--yes", "--forget", "node3").Exits(0)
	b.isSettled("node1")
}

func TestNamesDisagree(t *testing.T) {
	t.Parallel()
	b := boot(t, 3, 3)
	b.Root("node1", "printf '127.0.0.1 localhost\n127.0.1.1 node1\n' >/etc/hosts").Exits(0)
	b.Root("node2", `hostname something.else; ip addr add 198.51.100.102/24 dev eth0; ip route add 198.51.100.1 dev eth0 src 198.51.100.102`).Exits(0)
	b.Root("node3", "echo 127.0.0.1 localhost >/etc/hosts").Exits(0)
	nodes := `nodes: {compute: {np: 1, address: "198.51.100.2"}, node3: np: 1}`
	b.Write(lab(nodes))
	const unresolved = "node3 cannot resolve the server's name node1"
	b.Torsion("doctor").Exits(1).Says(unresolved)
	b.Torsion("apply", "--yes").Exits(1).Says("1 host failed", unresolved)
	b.Root("node1", "ss -Htn sport = 15001").Says("198.51.100.102")
	b.runsJobOn("compute")

	address := "\nserver: address: \"198.51.100.1\""
	b.Apply(lab(nodes + address))
	b.runsJobOn("node3")

	b.Apply(lab(strings.Replace(nodes, "compute", "renamed", 1) + address))
	b.runsJobOn("renamed")
	b.isSettled("node1", "node2", "node3")

	b.Write(strings.Replace(lab(""), "node1", "node3", 1))
	b.Torsion("destroy", "--yes").Exits(1).Says("belongs to the cluster of the server node1")
	b.runsJobOn("node3")
}
