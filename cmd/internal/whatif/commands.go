// Package whatif holds the commands that replay a workload.
package whatif

import "github.com/spf13/cobra"

// Commands lists them.
func Commands() []*cobra.Command { return []*cobra.Command{simulateCommand()} }
