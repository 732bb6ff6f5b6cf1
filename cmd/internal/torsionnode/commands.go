// Package torsionnode gathers the commands of the program torsion-node, for it and for its manual.
package torsionnode

import (
	"slices"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/library"
	"github.com/torsion-hpc/torsion/cmd/internal/maui"
	"github.com/torsion-hpc/torsion/cmd/internal/node"
	"github.com/torsion-hpc/torsion/cmd/internal/qmgr"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm"
	"github.com/torsion-hpc/torsion/cmd/internal/torque"
)

// Commands lists them.
func Commands() []cli.Command {
	return slices.Concat(torque.Commands(), qmgr.Commands(), maui.Commands(), slurm.Commands(), node.Commands(), library.Commands())
}
