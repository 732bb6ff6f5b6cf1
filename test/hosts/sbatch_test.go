//go:build hosts

package hosts

import "testing"

// It takes about 25 seconds.
func TestSlurmsCommandsFollowTheSetting(t *testing.T) {
	t.Parallel()
	const nodes = `nodes: "node[2-3]": np: 1`
	b := boot(t, 3, 3)
	b.Root("node1", `printf '#!/bin/sh\necho the real one\n' >/usr/local/bin/sbatch; chmod 755 /usr/local/bin/sbatch`).Exits(0)
	b.Apply(lab(nodes + "\nserver: slurmCommands: true"))
	b.isSettled("node1", "node2")
	b.As("alice", "node1", `mkdir run; cd run; umask 027; f() { echo exported; }; export -f f
		printf '#!/bin/bash\n#SBATCH -N 2\nf; echo $SLURM_JOB_USER $SLURM_JOB_NODELIST $PWD; command -v sbatch' | sbatch -W && cat slurm-0.out && stat -c '%U %a' slurm-0.out`).
		Exits(0).Says("exported", "alice node[2-3] /home/alice/run", "/usr/local/bin/sbatch", "alice 640")

	// The job's files are opened with its owner's rights.
	b.As("alice", "node1", "sbatch -W -i /etc/shadow --wrap cat").Exits(1).Says("permission denied")
	b.As("alice", "node1", "sbatch -W -o /etc/motd.new --wrap true").Exits(1).Says("permission denied")

	b.Write(lab(nodes))
	b.Torsion("plan").Says("unlink sbatch")
	b.keepsDaemons(func() { b.Torsion("apply", "--yes").Exits(0) }, "node1", "node2")
	b.As("alice", "node1", "sbatch").Exits(0).Says("the real one")
	b.Root("node2", "test ! -e /usr/local/bin/sbatch").Exits(0)
	b.isSettled("node1", "node2")
}
