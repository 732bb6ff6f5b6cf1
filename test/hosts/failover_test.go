//go:build hosts

package hosts

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// sevens signs runs, and exits 7 when told to.
const sevens = `#!/bin/sh
echo $PBS_JOBID >>runs
until [ -e go.$PBS_JOBNAME ]; do sleep 0.1; done
echo "$PBS_JOBNAME done"
exit 7
`

var serverHosts = []string{"node1", "node2", "node3"}

const threeServers = `
	server: {name: "lab", hosts: ["node1", "node2", "node3"], submitHosts: ["node4"], defaultQueue: "batch"}
	store: etcd: {
		endpoints: ["https://node1:2379", "https://node2:2379", "https://node3:2379"]
		caFile: "~/ca.crt", certFile: "~/etcd.crt", keyFile: "~/etcd.key"
	}
	nodes: node4: np: 8
	queues: batch: {}`

// startEtcd makes the server hosts a three-member etcd that demands client certificates.
func (b *bed) startEtcd() {
	certify := exec.Command("sh", "-ec", `
		new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
		$new -subj /CN=ca -keyout ca.key -out ca.crt
		$new -subj /CN=etcd -keyout etcd.key -out etcd.crt -CA ca.crt -CAkey ca.key \
			-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:node1,DNS:node2,DNS:node3`)
	certify.Dir = b.Home
	capture(b.t, "openssl", certify).Exits(0)
	for _, file := range []string{"ca.crt", "etcd.crt", "etcd.key"} {
		content, err := os.ReadFile(b.Home + "/" + file)
		if err != nil {
			b.t.Fatal(err)
		}
		b.Put("root", "node1", "/home/"+file, string(content))
	}
	for _, host := range serverHosts {
		b.Root(host, fmt.Sprintf(`set -e
			install -D -o etcd -m 600 -t /etc/etcd /home/*.crt /home/*.key
			cat >/etc/default/etcd <<END
ETCD_NAME=%[1]s
ETCD_INITIAL_CLUSTER=node1=https://node1:2380,node2=https://node2:2380,node3=https://node3:2380
ETCD_INITIAL_ADVERTISE_PEER_URLS=https://%[1]s:2380
ETCD_LISTEN_PEER_URLS=https://0.0.0.0:2380
ETCD_ADVERTISE_CLIENT_URLS=https://%[1]s:2379
ETCD_LISTEN_CLIENT_URLS=https://0.0.0.0:2379
ETCD_CERT_FILE=/etc/etcd/etcd.crt
ETCD_KEY_FILE=/etc/etcd/etcd.key
ETCD_TRUSTED_CA_FILE=/etc/etcd/ca.crt
ETCD_CLIENT_CERT_AUTH=true
ETCD_PEER_CERT_FILE=/etc/etcd/etcd.crt
ETCD_PEER_KEY_FILE=/etc/etcd/etcd.key
ETCD_PEER_TRUSTED_CA_FILE=/etc/etcd/ca.crt
ETCD_PEER_CLIENT_CERT_AUTH=true
END
			systemctl unmask etcd; systemctl enable --now --no-block etcd`, host)).Exits(0)
	}
	for _, host := range serverHosts {
		b.Until(host, "systemctl is-active etcd")
	}
}

// leader waits for one, since a member of etcd that returns forces an election, which may move the lead.
func (b *bed) leader() string {
	leads := func(host string) bool {
		return b.Root(host, "TORSION_SOCKET=/run/torsion-server/server.sock TORSION_RETRY=0s qstat -B").Status == 0
	}
	var i int
	found := await(func() bool {
		i = slices.IndexFunc(serverHosts, leads)
		return i >= 0
	})
	if !found {
		b.t.Fatal("no server leads")
	}
	return serverHosts[i]
}

func otherThan(host string) string {
	return serverHosts[(slices.Index(serverHosts, host)+1)%len(serverHosts)]
}

// through runs a job across a fault, and logs how long qsub took to work again.
func (b *bed) through(name string, fault func()) {
	id := strings.TrimSpace(b.As("alice", "node4", "qsub -N "+name+" sevens.sh").OK())
	b.Until("node4", "grep -qx "+id+" /home/alice/runs")
	fault()
	began := time.Now()
	b.As("alice", "node4", "TORSION_RETRY=2m qsub -N "+name+" sevens.sh").Exits(0)
	b.t.Logf("%s: qsub answered after %.1f s", name, time.Since(began).Seconds())
	b.As("alice", "node4", "touch go."+name).Exits(0)
	b.Until("node4", `[ -z "$(qselect -s QRE || echo away)" ]`)
}

// A site moves from the embedded store to etcd with a job running, then loses servers and members in turn.
func TestFailover(t *testing.T) {
	t.Parallel()
	b := boot(t, 4, 4)
	b.Apply(`
		server: {name: "lab", hosts: ["node1"], submitHosts: ["node4"], defaultQueue: "batch"}
		nodes: node4: np: 8
		queues: batch: {}`)
	b.Put("alice", "node4", "sevens.sh", sevens)
	b.startEtcd()
	b.through("move", func() {
		b.Torsion("backup", b.Home+"/saved").Exits(0)
		b.Write(threeServers + "\nmail: sendmail: \"/home/keep-mail\"")
		b.Torsion("restore", "--yes", b.Home+"/saved").Exits(0)
	})
	b.Root(b.leader(), "qmgr -c 'create queue kept'").Exits(0)

	first := b.leader()
	// The first leader's mail program defers everything, so the message is left to the next.
	b.Root(first, `printf '#!/bin/sh\n[ ! -e /run/defer-mail ] || exit 75\ncat >>/home/mailbox\n' >/home/keep-mail
		chmod +x /home/keep-mail; touch /run/defer-mail`).Exits(0)
	b.Root(first, "qdel "+b.As("alice", "node4", "qsub -h -N mailed sevens.sh").OK()).Exits(0)
	b.through("power", func() { b.Testbed("poweroff", first) })
	b.Until("node4", "grep 'Job Name:   mailed' /home/mailbox")
	b.Testbed("boot", first)
	b.Until(first, "systemctl is-active etcd")

	second := b.leader()
	b.through("cut", func() { b.Testbed("cut", second) })
	b.Root(second, "echo true | TORSION_RETRY=1s runuser -u alice /usr/local/bin/qsub").Exits(111)
	b.through("return", func() { b.Testbed("heal", second) })

	b.through("member", func() { b.Testbed("poweroff", otherThan(b.leader())) })
	last := b.leader()
	b.through("quorum", func() {
		b.Root(last, "systemctl kill -s STOP etcd").Exits(0)
		if refused := b.As("alice", "node4", "TORSION_RETRY=1s qsub -h sevens.sh"); refused.Status == 0 {
			t.Errorf("a job was acknowledged without a quorum: %s", refused)
		}
		b.Root(last, "systemctl kill -s CONT etcd").Exits(0)
	})

	b.As("alice", "node4", "sort runs | uniq -c | grep -c ' 1 '; wc -l <runs; qstat -f | grep -c 'exit_status = 7'; cat *.o* | wc -l").Says("12\n12\n12\n12\n")
	b.As("alice", "node4", "qstat -Q").Says("kept")
	b.Root(b.leader(), "torsion audit").Says("restore", "queues.kept", " delete ")
	b.Until(b.leader(), `[ "$(cat /var/lib/torsion/server/accounting/* | grep -c ';E;')" = 12 ]`)
}

func TestHeadNodeRebuiltFromABackup(t *testing.T) {
	t.Parallel()
	const site = `
		server: {name: "lab", hosts: ["%s"], submitHosts: ["node4"], defaultQueue: "batch"}
		nodes: node3: np: 4
		queues: batch: {}`
	b := boot(t, 4, 0)
	b.Apply(fmt.Sprintf(site, "node1"))
	b.Put("alice", "node4", "sevens.sh", sevens)
	b.As("alice", "node4", "qsub -N before sevens.sh").Exits(0)
	b.Torsion("backup", b.Home+"/saved").Exits(0)
	b.As("alice", "node4", "qsub -N after sevens.sh").Says("1.lab")
	b.Until("node3", `[ "$(wc -l </home/alice/runs)" = 2 ]`)

	b.Testbed("poweroff", "node1")
	b.Write(fmt.Sprintf(site, "node2"))
	b.Torsion("restore", "--yes", b.Home+"/saved").Exits(0)
	b.As("alice", "node3", "touch go.before go.after").Exits(0)
	b.Until("node2", `[ "$(qstat -f | grep -c 'exit_status = 7')" = 2 ]`)
	b.As("alice", "node4", "cat before.o0 after.o1; qsub -h sevens.sh").Says("before done", "after done", "000000.lab")
	b.As("alice", "node3", "cat runs").Says("0.lab\n", "1.lab\n")
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	b := boot(t, 1, 1)
	b.Root("node1", "mkdir -p /var/lib/torsion/server && mount -t tmpfs -o size=8m,mode=700 small /var/lib/torsion/server").Exits(0)
	b.Apply(`
		server: {name: "lab", hosts: ["node1"], defaultQueue: "batch"}
		nodes: node1: np: 2
		queues: batch: {}`)
	b.Put("alice", "node1", "sevens.sh", sevens)
	b.As("alice", "node1", "qsub -N across sevens.sh; (cat sevens.sh; seq 100000) >large.sh").Exits(0)
	b.Root("node1", "cat /dev/zero >/var/lib/torsion/server/filler").Says("No space")

	b.As("alice", "node1", "qsub large.sh").Says("no space left on device").Omits(".lab")
	b.As("alice", "node1", "qstat; touch go.across").Says("0.lab").Omits("1.lab")

	b.Root("node1", "rm /var/lib/torsion/server/filler").Exits(0)
	b.As("alice", "node1", "qsub -h large.sh").Says("1.lab")
	b.awaitAttribute("0", "exit_status = 7")
	b.Until("node1", `[ "$(cat /var/lib/torsion/server/accounting/* | grep -c ';E;0.lab')" = 1 ]`)
}
