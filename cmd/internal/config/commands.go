// Package config holds the commands that work on the files alone.
package config

import "github.com/spf13/cobra"

// Commands lists them.
func Commands() []*cobra.Command {
	return []*cobra.Command{initCommand(), lintCommand(), importCommand(), compileCommand()}
}
