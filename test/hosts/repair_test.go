//go:build hosts

package hosts

import "testing"

func TestADamagedHeaderIsRepairedUnderARunningJob(t *testing.T) {
	t.Parallel()
	b := boot(t, 1, 1)
	b.Apply(lab("nodes: node1: np: 2"))
	running := b.startJob("node1", "node1", "")
	b.As("alice", "node1", "echo true | qsub -h -N last").Says("1.lab")
	b.Root("node1", `set -e
		systemctl stop torsion-server
		cd /var/lib/torsion/server
		commit() { od -An -tu8 -N8 -j$(($1 + 64)) torsion.db; }
		at=$(getconf PAGESIZE)
		[ $(commit $at) -gt $(commit 0) ] || at=0
		dd if=/dev/zero of=torsion.db bs=1 seek=$((at + 72)) count=8 conv=notrunc
		systemctl start --no-block torsion-server`).Exits(0)
	b.Until("node1", "journalctl -u torsion-server | grep 'torsion.db is damaged.* torsion repair --state /var/lib/torsion/server'")

	b.Root("node1", "torsion repair").Exits(0).Says("Nothing was lost")
	b.Until("node1", "qstat 1 | grep last")
	b.As("alice", "node1", "echo true | qsub -h").Says("2.lab")
	running.release()
	running.hasFinished()
}
