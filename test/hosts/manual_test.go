//go:build hosts

package hosts

import "testing"

// TestManualAndBackupsComeByThemselves follows a head, a submit host and a node from apply to destroy.
func TestManualAndBackupsComeByThemselves(t *testing.T) {
	t.Parallel()
	const pages = "/usr/local/share/man/man1"
	b := boot(t, 3, 3)
	b.Root("node2", "mkdir -p "+pages+" && echo the old page >"+pages+"/qsub.1").Exits(0)
	b.Write(lab(`
		server: submitHosts: ["node2"]
		nodes: node3: np: 1
		backups: command: "cp \"$1\" /root/away.tgz"`))
	b.Torsion("apply", "--yes").Exits(0)
	b.Torsion("plan").Exits(0)
	for _, host := range []string{"node1", "node2"} {
		b.As("alice", host, "cat "+pages+"/qsub.1 "+pages+"/torsion-apply.1").Exits(0).Says(".TH QSUB", ".TH TORSION-APPLY")
	}
	b.As("alice", "node2", `. /usr/local/share/bash-completion/completions/qsub && _torsion_qsub qsub --res && echo "${COMPREPLY[@]}"`).Says("--resources")
	b.Root("node3", "test ! -e "+pages+"/qsub.1").Exits(0)

	b.Root("node2", "rm "+pages+"/qstat.1").Exits(0)
	b.Torsion("plan").Exits(2).Says("link man pages and completions (missing)")
	b.Torsion("apply", "--yes").Exits(0)
	b.Torsion("plan").Exits(0)

	b.As("alice", "node2", "until torsion status | grep 'copied away is'; do sleep 0.2; done").Exits(0)
	b.Root("node1", "tar -tzf /root/away.tgz").Exits(0).Says("backup.json")
	b.As("alice", "node1", "ls /var/lib/torsion/server/backups").Says("Permission denied")

	b.Torsion("destroy", "--yes").Exits(0)
	b.Root("node2", "find /usr/local/share -type l -o -name '*before-torsion' | wc -l; cat "+pages+"/qsub.1").Says("0\nthe old page")
	b.Root("node1", "test ! -L "+pages+"/qsub.1").Exits(0)
}
