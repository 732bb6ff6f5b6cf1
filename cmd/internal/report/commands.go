// Package report holds the commands that report on past work.
package report

import "github.com/spf13/cobra"

// Commands lists them.
func Commands() []*cobra.Command { return nil }
