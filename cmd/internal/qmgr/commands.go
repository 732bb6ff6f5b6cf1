// Package qmgr holds the commands that edit the configuration in force.
package qmgr

import "github.com/torsion-hpc/torsion/cmd/internal/cli"

// Commands lists them.
func Commands() []cli.Command { return nil }
