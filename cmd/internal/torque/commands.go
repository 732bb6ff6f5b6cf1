// Package torque holds TORQUE's commands.
package torque

import "github.com/torsion-hpc/torsion/cmd/internal/cli"

// Commands lists them.
func Commands() []cli.Command {
	return []cli.Command{
		qsub(), qstat(), qdel(), qhold(), qrls(), qalter(), qrerun(), qsig(), qmsg(), qmove(),
		qorder(), qselect(), qrun(), qterm(), pbsnodes(), tracejob(),
	}
}
