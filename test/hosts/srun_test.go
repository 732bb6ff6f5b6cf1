//go:build hosts

package hosts

import (
	"strings"
	"testing"
)

func TestMPIInSlurmJobs(t *testing.T) {
	t.Parallel()
	b := cluster(t, `
		server: {name: "lab", hosts: ["node1"], defaultQueue: "batch", slurmCommands: true}
		nodes: "node[2-3]": np: 2
		queues: batch: {}`)
	b.Put("bob", "node1", "world.c", strings.NewReplacer("PBS_JOBID", "SLURM_JOB_ID", "PBS_JOBNAME", "SLURM_JOB_NAME").Replace(allreduce))
	b.As("bob", "node1", "mpicc.openmpi -o world-openmpi world.c && mpicc.mpich -o world-mpich world.c").Exits(0)
	const size = " -J world -N 2 --ntasks-per-node=2 -t 2 "
	batch := func(line string) string {
		return "sbatch --wait -o world.out" + size + "--wrap '" + line + "'; s=$?; cat world.out; exit $s"
	}
	for _, command := range []string{
		batch("mpirun.openmpi ./world-openmpi"),
		batch("mpirun.mpich ./world-mpich"),
		"salloc" + size + "mpirun.mpich ./world-mpich",
		"srun -m cyclic" + size + "./world-mpich",
	} {
		b.As("bob", "node1", command).Exits(0).Says("node2 of 4 ranks has sum 6 in world", "node3 of 4 ranks has sum 6 in world")
	}
	b.As("bob", "node1", "! srun"+size+"./world-openmpi 2>&1").Exits(0).Says("PMI").Omits("of 1 ranks")
}
