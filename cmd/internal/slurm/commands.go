// Package slurm holds Slurm's commands.
package slurm

import "github.com/torsion-hpc/torsion/cmd/internal/cli"

// Commands lists them.
func Commands() []cli.Command {
	commands := []cli.Command{
		sbatch(),
	}
	for i := range commands {
		commands[i].Slurm = true
	}
	return commands
}
