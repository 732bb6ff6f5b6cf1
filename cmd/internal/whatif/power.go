package whatif

import (
	"fmt"
	"io"

	"github.com/torsion-hpc/torsion/runtime/head/sim"
)

// savingLines says what power saving gains and costs under each configuration that has it.
func savingLines(o outcome) (lines []string) {
	if o.Against == nil {
		return describeSavings("", o.Power)
	}
	return append(describeSavings("before: ", o.Against.Power), describeSavings("after: ", o.Power)...)
}

func describeSavings(prefix string, s *sim.Savings) []string {
	if s == nil {
		return nil
	}
	return []string{
		fmt.Sprintf("%snode-hours saved: %.1f of %.1f (%s), with %s", prefix, s.NodeHoursSaved, s.NodeHours, percentage(s.NodeHoursSaved/max(s.NodeHours, 1e-9)), counted(s.Wakes, "wake", "wakes")),
		fmt.Sprintf("%swaiting added: %.1f s a job, %.1f hours in all", prefix, s.MeanWaitAdded, s.WaitHoursAdded),
	}
}

func printSavings(w io.Writer, o outcome) {
	if lines := savingLines(o); lines != nil {
		printList(w, "Power saving, against every node always on", lines)
	}
}
