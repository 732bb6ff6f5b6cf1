package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// trimNames tidies the lists of some flags. It refuses an empty one, which an unset variable in a script would turn into everybody.
func trimNames(cmd *cobra.Command, byFlag map[string][]string) error {
	for _, flag := range slices.Sorted(maps.Keys(byFlag)) {
		names := byFlag[flag]
		for i, name := range names {
			names[i] = strings.TrimSpace(name)
		}
		if cmd.Flags().Changed(flag) && (len(names) == 0 || slices.Contains(names, "")) {
			return fmt.Errorf("--%s has an empty name", flag)
		}
	}
	return nil
}
