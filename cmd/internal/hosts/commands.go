// Package hosts holds the commands that work on a cluster's hosts.
package hosts

import "github.com/spf13/cobra"

// Commands lists them.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		planCommand(), applyCommand(), destroyCommand(), doctorCommand(),
		statusCommand(), historyCommand(), rollbackCommand(), exportCommand(),
		backupCommand(), restoreCommand(), bridgeCommand(),
		rebootCommand(), wakeCommand(), joinCommand(), joinSecretCommand(),
	}
}
