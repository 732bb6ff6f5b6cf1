//go:build hosts

package hosts

import (
	"fmt"
	"strings"
	"testing"
)

// TestApplyWithSeveralServers moves a cluster to an etcd that wants client certificates, and changes its servers.
func TestApplyWithSeveralServers(t *testing.T) {
	t.Parallel()
	b := boot(t, 3, 3)
	const issue = `issue() { openssl req -x509 -newkey ed25519 -nodes -subj /CN=$1 -keyout $1.key -out $1.crt "${@:2}" 2>/dev/null; }; `
	b.onLaptop(issue + `issue ca; for name in node3 client; do issue $name -CA ca.crt -CAkey ca.key -addext subjectAltName=DNS:$name; done`).Exits(0)
	for _, file := range []string{"ca.crt", "node3.crt", "node3.key"} {
		b.Put("root", "node3", "/root/"+file, b.onLaptop("cat "+file).OK())
	}
	b.Root("node3", `systemd-run -u test-etcd -p Type=notify --working-directory /root etcd --listen-client-urls https://0.0.0.0:2379 \
		--advertise-client-urls https://node3:2379 --cert-file node3.crt --key-file node3.key --client-cert-auth --trusted-ca-file ca.crt`).Exits(0)
	nodes := `nodes: "node[1-3]": np: 1`
	onEtcd := func(servers string) string {
		return strings.Replace(lab(nodes), `"node1"`, servers, 1) +
			`store: etcd: {endpoints: ["https://node3:2379"], caFile: "ca.crt", certFile: "client.crt", keyFile: "client.key"}`
	}
	b.Apply(lab(nodes))
	job := b.startJob("node1", "node3", "")

	b.Write(onEtcd(`"node1", "node2"`))
	b.Torsion("apply", "--yes").Exits(1).Says("node1 has an embedded store", "torsion restore")
	b.Torsion("backup", "lab.backup").Exits(0)
	b.Torsion("restore", "lab.backup").Exits(1).Says("not confirmed")
	b.Torsion("restore", "lab.backup", "--yes").Exits(0)
	b.Torsion("restore", "lab.backup", "--yes").Exits(1).Says("--force")
	b.isSettled("node1", "node2", "node3")
	b.Torsion("doctor").Exits(0)

	b.onLaptop(issue + "issue client -CA ca.crt -CAkey ca.key").Exits(0)
	leader, standby := "node1", "node2"
	if strings.Contains(b.Torsion("status").OK(), "Server: node2") {
		leader, standby = standby, leader
	}
	b.keepsDaemons(func() {
		said := b.Torsion("apply", "--yes").Says("write /var/lib/torsion/etcd").OK()
		if _, after, _ := strings.Cut(said, standby+": starting torsion-server"); !strings.Contains(after, leader+": starting torsion-server") {
			t.Fatalf("want the standby %s restarted first:\n%s", standby, said)
		}
	}, "node3")
	if modes := b.Root("node1", "stat -c %a /var/lib/torsion/etcd/*").OK(); modes != "600\n600\n600" {
		t.Fatal("etcd's files:", modes)
	}

	b.Testbed("poweroff", "node1")
	b.SSHConfig("Host node1\nConnectTimeout 2")
	b.Write(onEtcd(`"node1", "node2"`) + "\nqueues: added: {}")
	b.Torsion("apply", "--yes").Exits(1).Says("1 host failed", "node1: unreachable")
	b.Testbed("boot", "node1")
	b.SSHConfig("")

	b.Write(onEtcd(`"node2", "node3"`))
	b.Torsion("apply", "--yes").Exits(0).Says("uninstall torsion-server", "- queues.added")
	b.Root("node1", "! systemctl cat torsion-server && ! test -e /var/lib/torsion/etcd").Exits(0)
	b.isSettled("node1", "node2", "node3")
	if starts := b.Root("node3", "cat /var/lib/torsion/server/accounting/* | grep -c ';S;"+job.id+";'").OK(); starts != "1" {
		t.Fatalf("the added server has %s records of the job's start", starts)
	}
	job.server = "node2"
	job.stillRuns()

	b.Torsion("destroy", "--yes").Exits(0).Says("etcd keeps")
	for i := range 3 {
		b.isBare(fmt.Sprint("node", i+1))
	}
}
