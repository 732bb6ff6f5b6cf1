// Package node holds the mom, the supervisor and the commands that reach into running jobs.
package node

import "github.com/torsion-hpc/torsion/cmd/internal/cli"

// Commands lists them.
func Commands() []cli.Command {
	return append(daemonCommands(), login(), qcat(), qattach(), pbsdsh(), launcher())
}
