// Package past is torsion jobs: the list of finished jobs, the review of one, and the rerun of an array's failed elements.
package past

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/hosts"
	"github.com/torsion-hpc/torsion/runtime/api"
)

// tableRows is how many jobs a table has unless --limit says otherwise.
const tableRows = 100

// call is one run of the command.
type call struct {
	*cobra.Command
	client *api.Client

	query     api.PastQuery
	outcomes  []string
	from, to  string
	limit     int
	csv, json bool
	rerun     bool
	resources []string
}

// Commands lists them.
func Commands() []*cobra.Command {
	c := &call{Command: &cobra.Command{
		Use:   "jobs [ID]",
		Short: "List finished jobs, or tell how one went",
		Long: "Jobs lists finished jobs, the last to end first, long after they have left qstat. It shows those that qstat would.\n" +
			"With an ID it tells how that job ended and what it used, and suggests a smaller request. An array opens into its elements.",
		Example: "  torsion jobs --user $USER --outcome failed\n" +
			"  torsion jobs --account chem --from 2026-01-01 --to 2026-03-31 --csv > q1.csv\n" +
			"  torsion jobs 41\n" +
			"  torsion jobs '42[]' --outcome timeout\n" +
			"  torsion jobs '42[]' --rerun-failed -l walltime=4:00:00",
		Args: cobra.MaximumNArgs(1),
	}}
	f := c.Flags()
	f.StringSliceVarP(&c.query.Owners, "user", "u", nil, "only the jobs of these `users`")
	f.StringSliceVarP(&c.query.Accounts, "account", "A", nil, "only those of these `accounts`, and of the accounts below them")
	f.StringSliceVarP(&c.query.Queues, "queue", "q", nil, "only those of these `queues`")
	f.StringVarP(&c.query.Name, "name", "N", "", "only those with this `name`, in which * is any text and ? any character")
	f.StringSliceVar(&c.outcomes, "outcome", nil,
		"only those with these `outcomes`: succeeded, failed, deleted; or of the failed, timeout, memory, preempted, lost")
	f.StringVar(&c.from, "from", "", "only those that ended on this `day` or later: YYYY-MM-DD, with HH:MM[:SS] if you like")
	f.StringVar(&c.to, "to", "", "only those that ended on this `day` or earlier")
	f.BoolVarP(&c.query.Elements, "elements", "t", false, "list the elements of arrays instead of the arrays")
	f.IntVarP(&c.limit, "limit", "n", 0, fmt.Sprintf("at most this `number` of jobs; 0 is all (default: %d in a table, else all)", tableRows))
	f.BoolVar(&c.csv, "csv", false, "report as CSV")
	f.BoolVar(&c.rerun, "rerun-failed", false, "submit the array's failed elements again, or those of --outcome, as a new array")
	f.StringArrayVarP(&c.resources, "resources", "l", nil, "with --rerun-failed, ask for these `resources` instead, as qsub -l does")
	hosts.Asking(c.Command, func(client *api.Client, json bool) error {
		c.client, c.json = client, json
		return hosts.Plainly(c.run())
	})
	c.MarkFlagsMutuallyExclusive("csv", "json")
	return []*cobra.Command{c.Command}
}

// listFlags narrow a list.
var listFlags = []string{"user", "account", "queue", "name", "from", "to", "elements", "limit"}

func (c *call) run() error {
	if err := c.readQuery(); err != nil {
		return err
	}
	ids := c.Flags().Args()
	switch {
	case c.rerun && len(ids) == 0:
		return errors.New("--rerun-failed needs an array's id")
	case c.rerun:
		return c.resubmit(ids[0])
	case len(c.resources) > 0:
		return errors.New("-l needs --rerun-failed")
	case len(ids) > 0:
		return c.review(ids[0])
	}
	return c.list()
}

func (c *call) readQuery() (err error) {
	f := c.Flags()
	// An empty value, from an unset shell variable, must not select everything.
	lists := [][]string{c.query.Owners, c.query.Accounts, c.query.Queues, c.outcomes, {c.query.Name}, {c.from}, {c.to}}
	for i, name := range []string{"user", "account", "queue", "outcome", "name", "from", "to"} {
		if f.Changed(name) && (len(lists[i]) == 0 || slices.Contains(lists[i], "")) {
			return fmt.Errorf("--%s has an empty value", name)
		}
	}
	for _, word := range c.outcomes {
		c.query.Outcomes = append(c.query.Outcomes, api.JobOutcome(strings.ToLower(strings.TrimSpace(word))))
	}
	if c.limit < 0 {
		return errors.New("--limit cannot be negative")
	}
	if !f.Changed("limit") && !c.csv && !c.json {
		c.limit = tableRows
	}
	if c.from != "" {
		c.query.From, _, err = parsePeriod(c.from)
		if err != nil {
			return fmt.Errorf("--from: %w", err)
		}
	}
	if c.to != "" {
		_, c.query.Before, err = parsePeriod(c.to)
		if err != nil {
			return fmt.Errorf("--to: %w", err)
		}
		if !c.query.From.Before(c.query.Before) {
			return fmt.Errorf("--from %s is after --to %s", c.from, c.to)
		}
		if c.query.Before.Year() > 9999 { // which JSON cannot say
			c.query.Before = time.Time{}
		}
	}
	return nil
}

// parsePeriod reads a day, a minute or a second in this host's zone. The end is the first moment after it.
func parsePeriod(text string) (start, end time.Time, err error) {
	day, err := time.ParseInLocation(time.DateOnly, text, time.Local)
	if err == nil {
		return day, day.AddDate(0, 0, 1), nil
	}
	forms := []struct {
		layout string
		length time.Duration
	}{{"2006-01-02T15:04", time.Minute}, {"2006-01-02T15:04:05", time.Second}, {time.RFC3339, time.Second}}
	for _, form := range forms {
		start, err = time.ParseInLocation(form.layout, strings.Replace(text, " ", "T", 1), time.Local)
		if err == nil {
			return start, start.Add(form.length), nil
		}
	}
	return start, end, fmt.Errorf("%.40q is not a date: write YYYY-MM-DD, with HH:MM[:SS] if you like", text)
}

// refuseFlags names the first of them that was given.
func (c *call) refuseFlags(why string, names ...string) error {
	for _, name := range names {
		if c.Flags().Changed(name) {
			return fmt.Errorf("--%s does not go with %s", name, why)
		}
	}
	return nil
}

func (c *call) resubmit(id string) error {
	if err := c.refuseFlags("--rerun-failed", slices.Concat(listFlags, []string{"csv"})...); err != nil {
		return err
	}
	asked := api.Resubmission{Outcomes: c.query.Outcomes}
	for _, list := range c.resources {
		for item := range strings.SplitSeq(list, ",") {
			name, text, _ := strings.Cut(item, "=")
			if text == "" {
				return fmt.Errorf("-l: %.80q is not NAME=VALUE", item)
			}
			if err := asked.Resources.Set(name, text); err != nil {
				return fmt.Errorf("-l %.80s: %w", item, err)
			}
		}
	}
	again, err := c.client.Resubmit(c.Context(), id, asked)
	if err != nil {
		return err
	}
	if c.json {
		return cli.PrintJSON(c.OutOrStdout(), again)
	}
	fmt.Fprintf(c.ErrOrStderr(), "Elements %s run again as:\n", again.Indices)
	_, err = fmt.Fprintln(c.OutOrStdout(), again.ID.On(again.Server))
	return err
}
