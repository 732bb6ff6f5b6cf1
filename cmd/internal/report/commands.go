// Package report holds the commands that report on past work.
package report

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/hosts"
	"github.com/torsion-hpc/torsion/runtime/api"
)

// Commands lists them.
func Commands() []*cobra.Command { return []*cobra.Command{usageCommand(), auditCommand()} }

func usageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Report usage, charges and waste by user, group, account or queue",
		Long: "Usage adds up the accounting files. A run counts in full on the day that it ended, by the server's clock.\n" +
			"An account includes those below it in the tree. Waste is what runs held and did not use.\n" +
			"Where server.queryOtherJobs is false, it shows an ordinary user only their own, and the accounts that they coordinate.",
		Example: "  torsion usage\n  torsion usage --by account\n  torsion usage --account physics\n  torsion usage --user alice --by queue\n" +
			"  torsion usage --by account,user --from 2026-01-01 --to 2026-03-31 --csv > q1.csv",
		Args: cobra.NoArgs,
	}
	var q api.ReportQuery
	cmd.Flags().StringSliceVar(&q.By, "by", []string{"user"}, "a row for each of these `fields`: user, group, account, queue")
	cmd.Flags().StringVar(&q.From, "from", "", "the first `day`, as YYYY-MM-DD (default: the first of the last day's month)")
	cmd.Flags().StringVar(&q.To, "to", "", "the last `day` (default: today)")
	cmd.Flags().StringSliceVar(&q.Users, "user", nil, "only the runs of these `users`")
	cmd.Flags().StringSliceVar(&q.Accounts, "account", nil, "only the runs of these `accounts`, and of those below them")
	cmd.Flags().BoolVar(&q.Flat, "flat", false, "count each run only in the row of its own account, so that the rows add up to the total")
	csv := cmd.Flags().Bool("csv", false, "report as CSV")
	hosts.Asking(cmd, func(client *api.Client, json bool) error {
		if err := trimNames(cmd, map[string][]string{"user": q.Users, "account": q.Accounts}); err != nil {
			return err
		}
		for i, by := range q.By {
			q.By[i] = strings.ToLower(strings.TrimSpace(by))
		}
		r, err := client.Report(cmd.Context(), q)
		if err != nil {
			return err
		}
		if r.Damaged > 0 {
			fmt.Fprintf(cmd.ErrOrStderr(), "torsion: damaged accounting records are left out: %d, the first at %s\n", r.Damaged, r.FirstDamaged)
		}
		switch {
		case json:
			return cli.PrintJSON(cmd.OutOrStdout(), r)
		case *csv:
			return writeCSV(cmd.OutOrStdout(), r)
		}
		return writeTable(cmd.OutOrStdout(), r)
	})
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	return cmd
}
