// Package slurm holds Slurm's commands.
package slurm

import (
	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/acct"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/assoc"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/scancel"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/scontrol"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/sinfo"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/squeue"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/srun"
)

// Commands lists them.
func Commands() []cli.Command {
	commands := []cli.Command{
		sbatch(),
		squeue.Command(),
		sinfo.Command(),
		scancel.Command(),
		scontrol.Command(),
		acct.Sacct(),
		acct.Seff(),
		assoc.Sacctmgr(),
		assoc.Sshare(),
		srun.Srun(), srun.Salloc(), srun.Abandon(),
	}
	for i := range commands {
		commands[i].Slurm = true
	}
	return commands
}
