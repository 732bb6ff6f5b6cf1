// Package torque holds TORQUE's commands.
package torque

import "github.com/torsion-hpc/torsion/cmd/internal/cli"

// Commands lists them.
func Commands() []cli.Command { return nil }
