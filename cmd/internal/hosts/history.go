package hosts

import (
	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
)

func historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history",
		Short: "List the revisions of the configuration",
		Long:  "History lists who changed what and when, and from which git commit, oldest first. The last revision is the one in force.",
		Args:  cobra.NoArgs,
	}
	Asking(cmd, func(client *api.Client, json bool) error {
		revisions, err := client.History(cmd.Context())
		if err != nil {
			return err
		}
		if json {
			return cli.PrintJSON(cmd.OutOrStdout(), revisions)
		}
		out := newScreen(cmd.OutOrStdout())
		for _, r := range revisions {
			out.line(bold, "%d  %s  %s  %s", r.Number, when(r.Time), r.By(), r.Note)
			if r.Git != nil {
				out.line(plain, "  commit %s", describeCommit(r.Git))
			}
			if printChanges(out, r.Changes); r.More > 0 {
				out.line(plain, "  and %d more", r.More)
			}
			for _, d := range r.Dropped {
				out.line(red, "  override dropped: %s", d)
			}
		}
		return nil
	})
	return cmd
}
