//go:build !linux

package manual

import "github.com/spf13/cobra"

// Commands is empty, since the commands of torsion-node are complete only on Linux.
func Commands() []*cobra.Command { return nil }
