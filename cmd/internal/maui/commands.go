// Package maui holds Maui's commands.
package maui

import "github.com/torsion-hpc/torsion/cmd/internal/cli"

// Commands lists them.
func Commands() []cli.Command { return nil }
