package whatif

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/torsion-hpc/torsion/runtime/sim"
)

// print writes a column of figures for each replay.
func (s *simulation) print(out io.Writer, results comparison) error {
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	columns := [][]string{figures(results.Result)}
	if results.Against != nil {
		fmt.Fprintf(w, "configuration\t%s\t%s\n", s.against, s.config)
		columns = [][]string{figures(results.Against), columns[0]}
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
	return w.Flush()
}

func figures(r *sim.Result) []string {
	return []string{
		r.Policy, fmt.Sprint(r.Procs), fmt.Sprint(r.Jobs), fmt.Sprint(r.Dropped), fmt.Sprint(r.Refused), fmt.Sprint(r.Preemptions),
		fmt.Sprintf("%.2f s", r.MeanWait), fmt.Sprintf("%d s", r.P95Wait), fmt.Sprintf("%d s", r.MaxWait),
		fmt.Sprintf("%.4f", r.MeanSlowdown), fmt.Sprintf("%.4f", r.Utilization), r.Digest,
	}
}
