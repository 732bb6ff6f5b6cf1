// Command torsion-node is qsub, qstat, showq and the rest, by the name it is
// called with or by its first argument. It is also the mom and the job supervisor.
package main

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/maui"
	"github.com/torsion-hpc/torsion/cmd/internal/node"
	"github.com/torsion-hpc/torsion/cmd/internal/qmgr"
	"github.com/torsion-hpc/torsion/cmd/internal/torque"
)

func main() {
	if node.IsSupervisor() {
		os.Exit(node.Supervise())
	}
	commands := slices.Concat(torque.Commands(), qmgr.Commands(), maui.Commands(), node.Commands())
	os.Exit(cli.Dispatch(commands, filepath.Base(os.Args[0]), os.Args[1:]))
}
