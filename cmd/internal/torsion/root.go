// Package torsion gathers the commands of the program torsion, for it and for its manual.
package torsion

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/config"
	"github.com/torsion-hpc/torsion/cmd/internal/hosts"
	"github.com/torsion-hpc/torsion/cmd/internal/manual"
	"github.com/torsion-hpc/torsion/cmd/internal/past"
	"github.com/torsion-hpc/torsion/cmd/internal/report"
	"github.com/torsion-hpc/torsion/cmd/internal/serve"
	"github.com/torsion-hpc/torsion/cmd/internal/tokens"
	"github.com/torsion-hpc/torsion/cmd/internal/whatif"
	"github.com/torsion-hpc/torsion/runtime/release"
)

// Root is the command that has all the others below it.
func Root() *cobra.Command {
	root := &cobra.Command{
		Use:           "torsion",
		Short:         "A batch cluster described in a folder of CUE files",
		Version:       release.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(slices.Concat(config.Commands(), serve.Commands(), hosts.Commands(), whatif.Commands(), report.Commands(), past.Commands())...)
	root.AddCommand(tokens.Commands()...)
	root.AddCommand(manual.Commands()...)
	return root
}
