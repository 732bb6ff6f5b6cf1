// Package serve holds the commands that run the server.
package serve

import "github.com/spf13/cobra"

// Commands lists them.
func Commands() []*cobra.Command {
	return []*cobra.Command{localCommand(), serverCommand(), loadBackupCommand(), repairCommand()}
}
