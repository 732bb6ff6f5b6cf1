package hosts

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cue/loader"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "export",
		Short:   "Print the configuration in force as CUE",
		Long:    "Export prints one file that holds the revision in force with the qmgr overrides.",
		Example: "  torsion export > /tmp/live/cluster.cue\n  torsion export --revision 3",
		Args:    cobra.NoArgs,
	}
	revision := cmd.Flags().Int64("revision", 0, "print this revision instead, without overrides")
	read := func(ctx context.Context, client *api.Client) (*spec.Spec, error) {
		if cmd.Flags().Changed("revision") {
			source, err := client.Source(ctx, *revision)
			return source.Spec, err
		}
		config, err := client.Config(ctx)
		return config.InForce, err
	}
	Asking(cmd, func(client *api.Client, json bool) error {
		config, err := read(cmd.Context(), client)
		if err != nil {
			return err
		}
		if json {
			return cli.PrintJSON(cmd.OutOrStdout(), config)
		}
		text, err := loader.Format(config)
		if err == nil {
			_, err = cmd.OutOrStdout().Write(text)
		}
		return err
	})
	return cmd
}
