//go:build hosts

package hosts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// put copies a file of this machine to a host.
func (b *bed) put(host, from, to string) {
	b.t.Helper()
	content, err := os.ReadFile(from)
	if err != nil {
		b.t.Fatal(err)
	}
	b.Put("root", host, to, string(content))
}

// TestFleetFromTheFiles has node2 go away and come back, and node3 come up bare, under files that are in git.
func TestFleetFromTheFiles(t *testing.T) {
	t.Parallel()
	const secret = "hunter2-of-the-hook"
	site := lab(`
		ssh: user: "admin"
		server: slurmCommands: true
		nodes: "node[2-3]": {np: 1, joinable: true}
		mom: login: "jobsOnly"
		mom: prologue: {script: "cp $TORSION_SECRET_FILE /root/seen", secretFile: "~/token"}`)
	b := boot(t, 3, 3)
	git := func(script string) {
		t.Helper()
		capture(t, script, b.Laptop("sh", "-ec", "git config --global user.name a; git config --global user.email a@example.org; "+script)).Exits(0)
	}
	b.Write(site)
	git("git init -q; git add .; git commit -qm 'The first rack'")
	b.Torsion("plan").Exits(1).Says("secretFile ~/token: neither this machine nor a head has it")
	writeFile(t, b.Home+"/token", secret+"\n")
	b.Torsion("apply", "--yes", "--limit", "node2").Exits(1).Says("leaves out node1, a head")
	b.Torsion("apply", "--yes", "--limit", "node[1-2]").Exits(0).Says("Outside --limit: 1 host", "the secret of ~/token").Omits(secret)
	b.isBare("node3")
	b.Torsion("history").Exits(0).Says(": The first rack").Omits("uncommitted")

	// The image has other programs than the server.
	b.Torsion("join-secret", "new", b.Home+"/join").Exits(0)
	b.put("node3", b.Home+"/join", "/etc/torsion-join.secret")
	b.put("node3", filepath.Join(anotherRelease(t, nil), "torsion"), "/usr/bin/torsion")
	b.put("node3", "../../examples/systemd/torsion-join.service", "/usr/lib/systemd/system/torsion-join.service")
	b.Root("node3", "torsion join").Exits(1).Says("must belong to root and have mode 600")
	b.Root("node3", "chmod 600 /etc/torsion-join.secret; torsion join --name node2").Exits(1).Says("only from its declared address")
	b.Root("node3", "chmod 644 /usr/lib/systemd/system/torsion-join.service; systemctl enable --now torsion-join").Exits(0)
	b.Until("node3", "journalctl -u torsion-join | grep -q 'node3 has joined' && ! systemctl is-active torsion-join")
	b.Torsion("plan").Exits(0)
	b.runsJobOn("node3")
	b.Root("node3", "cat /root/seen").Exits(0).Says(secret)
	b.As("alice", "node1", "ls /var/lib/torsion/secrets").Says("Permission denied")
	b.keepsDaemons(func() { b.Root("node3", "torsion join").Exits(0).Says("installed already") }, "node3")
	b.Root("node3", "touch /var/lib/torsion/joining; torsion join").Exits(0).Says("not finished", "node3 has joined")
	b.Root("node1", "torsion audit; ! grep -ra "+secret+" /var/lib/torsion/server /etc/torsion").Exits(0).Says("join secret").Omits(secret)

	b.Testbed("cut", "node2")
	b.Write(site + `nodes: node2: away: "RMA 4411"`)
	b.Torsion("apply", "--yes").Exits(0).Says("Away, and not contacted: node2: RMA 4411")
	b.Torsion("doctor").Exits(0).Says("RMA 4411")
	b.Torsion("doctor", "--limit", "node9").Exits(1).Says("node9 is neither in the files nor installed")
	b.Torsion("history").Says("with uncommitted changes: The first rack")
	git("git commit -qam 'Send node2 away'")
	if err := os.Rename(b.Home+"/token", b.Home+"/elsewhere"); err != nil {
		t.Fatal(err)
	}
	b.Torsion("apply").Exits(0).Says("No changes", "the copy on node1 counts")
	b.Torsion("history").Says(": Send node2 away").Omits("uncommitted")
	b.Root("node1", "qmgr -c 'set queue batch max_running = 3'").Exits(0)
	b.Torsion("plan").Exits(0)
	b.Torsion("plan", "--strict", "--format", "github").Exits(2).Says("### Torsion plan: no changes, but 1 override", "RMA 4411")

	b.Testbed("heal", "node2")
	writeFile(t, b.Home+"/token", "rotated\n")
	b.Apply(site + `server: release: "0.1.0"`)
	b.runsJobOn("node2")
	b.Root("node2", "cat /root/seen").Says("rotated")
	b.Write(site + `server: release: "99.0.0"`)
	b.Torsion("apply", "--yes").Exits(1).Says("asks for 99.0.0")

	id, _, _ := strings.Cut(b.Torsion("join-secret", "list").OK(), " ")
	b.Torsion("join-secret", "revoke", id).Exits(0)
	b.Root("node3", "torsion join").Exits(1).Says("has been revoked")
	b.Apply(lab(`ssh: user: "admin"` + "\n" + `nodes: "node[2-3]": np: 1`))
	b.Root("node3", `test -z "$(ls /var/lib/torsion/secrets)"`).Exits(0)

	b.put("node1", "../../examples/systemd/torsion-watch.service", "/usr/lib/systemd/system/torsion-watch.service")
	b.put("node1", b.dir+"/id_ed25519", "/root/.ssh/id_ed25519")
	b.put("node1", b.dir+"/known_hosts", "/root/.ssh/known_hosts")
	b.put("node1", b.Config+"/cluster.cue", "/srv/torsion/cluster.cue")
	b.Root("node1", "chmod 600 /root/.ssh/id_ed25519; echo 'queues: more: {}' >>/srv/torsion/cluster.cue; systemctl start torsion-watch").Exits(0)
	b.Until("node1", "qstat -Q more")
}
