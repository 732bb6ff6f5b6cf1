package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/hosts"
	"github.com/torsion-hpc/torsion/runtime/api"
)

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "List who changed what, when and from where",
		Long: "Audit lists every use of privilege, and every hold, the oldest first. It is for operators and managers.\n" +
			"Entries are kept for server.keepAudit. Days and times are by the server's clock.",
		Example: "  torsion audit\n  torsion audit --target n07 --action mark\n  torsion audit --owner alice --action delete,hold\n" +
			"  torsion audit --user bob --from 2026-01-01 --to 2026-03-31 --csv > q1.csv",
		Args: cobra.NoArgs,
	}
	var q api.AuditQuery
	var actions []string
	flags := cmd.Flags()
	flags.StringSliceVar(&q.Users, "user", nil, "only changes by these `users`")
	flags.StringSliceVar(&actions, "action", nil, "only these `actions`: "+strings.Trim(fmt.Sprint(api.AuditActions()), "[]"))
	flags.StringSliceVar(&q.Targets, "target", nil, "only changes of these jobs, hosts, reservations or settings, by `name`")
	flags.StringSliceVar(&q.Owners, "owner", nil, "only changes of the jobs of these `users`")
	flags.StringVar(&q.From, "from", "", "the first `day`, as YYYY-MM-DD")
	flags.StringVar(&q.To, "to", "", "the last `day`")
	flags.IntVar(&q.Limit, "limit", api.MaxAuditLimit, "only the latest `N` entries")
	asCSV := flags.Bool("csv", false, "report as CSV")
	hosts.Asking(cmd, func(client *api.Client, json bool) error {
		if err := trimNames(cmd, map[string][]string{"user": q.Users, "action": actions, "target": q.Targets, "owner": q.Owners}); err != nil {
			return err
		}
		if q.Limit < 1 {
			return fmt.Errorf("--limit is from 1 to %d", api.MaxAuditLimit)
		}
		for _, action := range actions {
			q.Actions = append(q.Actions, api.AuditAction(strings.ToLower(action)))
		}
		a, err := client.Audit(cmd.Context(), q)
		if err != nil {
			return err
		}
		writeOmissions(cmd.ErrOrStderr(), a)
		switch {
		case json:
			return cli.PrintJSON(cmd.OutOrStdout(), a)
		case *asCSV:
			return writeAuditCSV(cmd.OutOrStdout(), a.Entries)
		}
		return writeAuditTable(cmd.OutOrStdout(), a.Entries)
	})
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	return cmd
}

func writeOmissions(w io.Writer, a api.Audit) {
	if a.More > 0 {
		fmt.Fprintf(w, "torsion: older entries are left out by --limit: %d\n", a.More)
	}
	for _, gap := range a.Gaps {
		whose := ""
		if gap.OwnJobs {
			whose = " of their own jobs"
		}
		fmt.Fprintf(w, "torsion: %s has made so many changes of the kind %s%s that those before %s are gone\n",
			cmp.Or(cli.Printable(gap.User), "the server"), gap.Action, whose, gap.Since.Format(time.DateTime))
	}
}

func writeAuditCSV(w io.Writer, entries []api.AuditEntry) error {
	records := [][]string{{"time", "user", "host", "author", "action", "targets", "owner", "detail"}}
	for _, e := range entries {
		record := []string{e.Time.Format(time.RFC3339)}
		for _, text := range []string{e.User, e.Host, cmp.Or(e.Via, e.Author), string(e.Action), strings.Join(e.Targets, " "), e.Owner, e.Detail} {
			record = append(record, cli.Inert(text))
		}
		records = append(records, record)
	}
	return csv.NewWriter(w).WriteAll(records)
}

func writeAuditTable(w io.Writer, entries []api.AuditEntry) error {
	if len(entries) == 0 {
		_, err := fmt.Fprintln(w, "No such change is on record.")
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TIME\tWHO\tACTION\tTARGET\tOWNER\tDETAIL")
	for _, e := range entries {
		who := strings.TrimSuffix(cmp.Or(e.User, "(server)")+"@"+e.Host, "@")
		if e.Author != "" && e.Author != who {
			who = e.Author + " as " + who
		}
		if e.Via != "" {
			who += " by " + e.Via
		}
		cells := []string{e.Time.Format(time.DateTime), who, string(e.Action), someTargets(e.Targets), e.Owner, e.Detail}
		for i, cell := range cells {
			cells[i] = cmp.Or(cli.Printable(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// someTargets keeps the table's column narrow. The other forms have them all.
func someTargets(targets []string) string {
	const width = 40
	shown, used := 0, 0
	for shown < len(targets) && (shown == 0 || used+len(targets[shown]) <= width) {
		used += len(targets[shown]) + 1
		shown++
	}
	text := strings.Join(targets[:shown], " ")
	if more := len(targets) - shown; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}
