package jobenv

import (
	"slices"
	"strconv"

	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// followSize corrects the variables by which sbatch repeats its options, since the job may have been resized while it waited.
func (r Run) followSize(e Environment) {
	a := r.Job.Attempt
	if r.Job.Dialect != job.Slurm || a == nil || len(a.Layout) == 0 {
		return
	}
	correct := func(name string, n int) {
		if e[name] != "" {
			e[name] = strconv.Itoa(n)
		}
	}
	perNode := slurm.TasksPerNode(a)
	tasks := 0
	for _, n := range perNode {
		tasks += n
	}
	correct("SLURM_NTASKS", tasks)
	correct("SLURM_NPROCS", tasks)
	correct("SLURM_CPUS_PER_TASK", a.Layout[0].Procs)
	// This one is an upper bound.
	bound, _ := strconv.Atoi(e["SLURM_NTASKS_PER_NODE"])
	correct("SLURM_NTASKS_PER_NODE", max(bound, slices.Max(perNode)))
}
