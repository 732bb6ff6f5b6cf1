//go:build hosts

package hosts

import "testing"

// allreduce has its ranks meet outside MPI before they finalize. MPICH 4.0 over UCX's TCP hangs, under any launcher,
// if a rank is still in another MPI call when a peer finalizes: the peer has its goodbye answered, stops listening,
// and never answers that rank's. MPI_Barrier is such a call, so it would not help.
const allreduce = `#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void meet(int size) {
	int file = open(getenv("PBS_JOBID"), O_WRONLY | O_APPEND | O_CREAT, 0600);
	if (write(file, "x", 1) != 1) abort();
	while (lseek(file, 0, SEEK_END) < size) usleep(10000);
}

int main(int argc, char **argv) {
	int rank, size, sum;
	char host[64];
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	gethostname(host, sizeof host);
	printf("%s of %d ranks has sum %d in %s\n", host, size, sum, getenv("PBS_JOBNAME"));
	meet(size);
	return MPI_Finalize();
}
`

func TestPlainMpirunSpansTheJob(t *testing.T) {
	t.Parallel()
	b := cluster(t, `
		server: {name: "lab", hosts: ["node1"], defaultQueue: "batch"}
		nodes: "node[2-5]": np: 2
		queues: batch: {}`)
	b.Put("bob", "node1", "allreduce.c", allreduce)
	b.Root("node1", "mv /home/bob/.ssh/id_ed25519 /root/bob-key").Exits(0)
	defer b.Root("node1", "mv /root/bob-key /home/bob/.ssh/id_ed25519")

	for _, mpi := range []string{"openmpi", "mpich"} {
		b.As("bob", "node1", "mpicc."+mpi+" -o allreduce allreduce.c").Exits(0)
		b.As("bob", "node1", "echo mpirun."+mpi+" ./allreduce | qsub -N "+mpi+
			" -l nodes=node2:ppn=2+node3:ppn=2+node4:ppn=2,walltime=2:00 -j oe -o mpi.out -W block=true; s=$?; cat mpi.out; exit $s").
			Exits(0).
			Says("node2 of 6 ranks has sum 15 in "+mpi, "node3 of 6 ranks has sum 15 in "+mpi, "node4 of 6 ranks has sum 15 in "+mpi)
	}
	b.As("bob", "node1", "echo mpirun.openmpi -H node5 hostname | qsub -l nodes=node2+node3,walltime=2:00 -j oe -o mpi.out -W block=true; cat mpi.out").
		Says("node5").Omits("\nnode5\n")
}
