package whatif

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/torsion-hpc/torsion/runtime/head/sim"
)

// print writes the verdict, a column of figures for each replay, and then what differs.
func (s *simulation) print(out io.Writer, o outcome) error {
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	columns := [][]string{figures(o.Result)}
	if o.Against != nil {
		printVerdict(w, o)
		fmt.Fprintf(w, "\nconfiguration\t%s\t%s\n", s.against, s.config)
		columns = [][]string{figures(o.Against), columns[0]}
	}
	for i, label := range []string{
		"policy", "processors", "jobs", "records dropped", "jobs refused", "preemptions",
		"mean wait", "95th percentile wait", "longest wait", "mean bounded slowdown", "utilization", "digest",
	} {
		fmt.Fprint(w, label)
		for _, column := range columns {
			fmt.Fprint(w, "\t", column[i])
		}
		fmt.Fprintln(w)
	}
	printSavings(w, o)
	if lines := estimateLines(o); lines != nil {
		printList(w, "Median error of the start estimated at submission", lines)
	}
	if o.Comparison != nil {
		printComparison(w, o.Comparison)
	}
	return w.Flush()
}

func printVerdict(w io.Writer, o outcome) {
	fmt.Fprintln(w, o.Verdict.Title())
	for _, detail := range o.Verdict.Details {
		fmt.Fprintf(w, "  %s\n", detail)
	}
	c := o.Comparison
	if c.Refused > 0 {
		printList(w, fmt.Sprintf("Jobs newly refused: %d", c.Refused), causes(c.Refusals))
	}
	if c.Admitted > 0 {
		printList(w, fmt.Sprintf("Jobs newly admitted: %d, which were refused because", c.Admitted), causes(c.Admissions))
	}
	if c.Refused == 0 {
		fmt.Fprintln(w, "\nJobs newly refused: 0")
	}
	printList(w, "Settings that differ", settingLines(o.Settings))
}

func figures(r *sim.Result) []string {
	return []string{
		r.Policy, fmt.Sprint(r.Procs), fmt.Sprint(r.Jobs), fmt.Sprint(r.Dropped), fmt.Sprint(r.Refused), fmt.Sprint(r.Preemptions),
		fmt.Sprintf("%.2f s", r.MeanWait), fmt.Sprintf("%d s", r.P95Wait), fmt.Sprintf("%d s", r.MaxWait),
		fmt.Sprintf("%.4f", r.MeanSlowdown), fmt.Sprintf("%.4f", r.Utilization), r.Digest,
	}
}

// printedRows is the most rows of one table. A longer one keeps its two ends.
const printedRows = 20

func printComparison(w io.Writer, c *sim.Comparison) {
	fmt.Fprintf(w, "\nBefore -> after, for the %s that ran under both; utilization is of all that ran\n", countJobs(c.Overall.After.Jobs))
	for _, table := range sections(c) {
		fmt.Fprintf(w, "\n%s\tjobs", table.title)
		for _, m := range measures() {
			fmt.Fprint(w, "\t", m.name)
		}
		if c.Overall.Lost()+c.Overall.Won() > 0 {
			fmt.Fprint(w, "\tjobs lost or won")
		}
		fmt.Fprintln(w)
		for i, change := range table.changes {
			if i >= printedRows/2 && i < len(table.changes)-printedRows/2 {
				continue
			}
			fmt.Fprintf(w, "%s\t%d", printable(change.Name), change.After.Jobs)
			for _, m := range measures() {
				if m.known(change) {
					fmt.Fprintf(w, "\t%s -> %s", m.show(m.of(change.Before)), m.show(m.of(change.After)))
				} else {
					fmt.Fprint(w, "\t-")
				}
			}
			if c.Overall.Lost()+c.Overall.Won() > 0 {
				fmt.Fprint(w, "\t", cmp.Or(strings.Join(jobChanges(change, strconv.Itoa), ", "), "-"))
			}
			fmt.Fprintln(w)
		}
		if more := len(table.changes) - printedRows; more > 0 {
			fmt.Fprintf(w, "(%d more are in --json and --html)\n", more)
		}
	}
	gains, losses := gainsAndLosses(c)
	printList(w, "Who gains", gains)
	printList(w, "Who loses", losses)
	printList(w, "What a replay cannot know", unknowns())
}

func printList(w io.Writer, title string, lines []string) {
	fmt.Fprintf(w, "\n%s\n", title)
	for _, line := range lines {
		fmt.Fprintf(w, "  %s\n", line)
	}
	if lines == nil {
		fmt.Fprintln(w, "  none")
	}
}
