// Command torsion-node is qsub, qstat, showq and the rest, by the name it is
// called with or by its first argument. It is also the mom and the job supervisor.
package main

import (
	"os"
	"path/filepath"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/node"
	"github.com/torsion-hpc/torsion/cmd/internal/torsionnode"
)

func main() {
	if node.IsSupervisor() {
		os.Exit(node.Supervise())
	}
	os.Exit(cli.Dispatch(torsionnode.Commands(), filepath.Base(os.Args[0]), os.Args[1:]))
}
