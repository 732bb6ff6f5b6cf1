package node

import (
	"fmt"
	"os"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/node"
)

// IsSupervisor reports whether a mom has started this process. A node may have hundreds
// of supervisors, so they are spared the table of commands and the parsing of options.
func IsSupervisor() bool {
	return slices.Equal(os.Args, []string{"torsion-node", node.SupervisorCommand})
}

// Supervise runs a supervisor, and returns its exit status.
func Supervise() int {
	if err := node.Supervise(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", node.SupervisorCommand, err)
		return 1
	}
	return 0
}
