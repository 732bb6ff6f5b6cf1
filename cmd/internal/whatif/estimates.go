package whatif

import (
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/head/sim"
)

// estimateLines say how good the estimates of showstart would have been.
func estimateLines(o outcome) (lines []string) {
	describe := func(label string, e *sim.Estimates) {
		if e != nil {
			lines = append(lines, fmt.Sprintf("%sworst case %s, likely %s, in a sample of %s that had to wait",
				label, duration(float64(e.WorstCaseError)), duration(float64(e.LikelyError)), countJobs(e.Jobs)))
		}
	}
	if o.Against == nil {
		describe("", o.Estimates)
		return lines
	}
	describe("before: ", o.Against.Estimates)
	describe("after: ", o.Estimates)
	return lines
}
