package whatif

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/torsion-hpc/torsion/runtime/head/sim"
)

// measure is one of the figures by which replays are compared.
type measure struct {
	name   string
	of     func(sim.Figures) float64
	show   func(float64) string
	judged bool // by --threshold and the verdict
	// ofWork marks a figure of all the jobs that ran, of which more is better.
	ofWork bool
}

func measures() []measure {
	return []measure{
		{name: "mean wait", of: func(f sim.Figures) float64 { return f.MeanWait }, show: duration, judged: true},
		{name: "95th percentile wait", of: func(f sim.Figures) float64 { return float64(f.P95Wait) }, show: duration, judged: true},
		{name: "longest wait", of: func(f sim.Figures) float64 { return float64(f.MaxWait) }, show: duration},
		{name: "slowdown", of: func(f sim.Figures) float64 { return f.MeanSlowdown }, show: oneDecimal, judged: true},
		{name: "utilization", of: func(f sim.Figures) float64 { return f.Utilization }, show: percentage, ofWork: true},
	}
}

// known reports whether the change has the figure. Without a job that ran under both there is no wait to compare.
func (m measure) known(c sim.Change) bool { return m.ofWork || c.After.Jobs > 0 }

func oneDecimal(x float64) string { return fmt.Sprintf("%.1f", x) }

func percentage(x float64) string { return fmt.Sprintf("%.1f%%", 100*x) }

func duration(seconds float64) string {
	switch {
	case seconds < 120:
		return fmt.Sprintf("%.3g s", seconds)
	case seconds < 2*3600:
		return fmt.Sprintf("%.3g min", seconds/60)
	case seconds < 100*3600:
		return fmt.Sprintf("%.3g h", seconds/3600)
	}
	return fmt.Sprintf("%.1f d", seconds/(24*3600))
}

// section is a table of the comparison.
type section struct {
	title   string
	changes []sim.Change
}

func sections(c *sim.Comparison) []section {
	return []section{{"overall", []sim.Change{c.Overall}}, {"queue", c.Queues}, {"processors", c.Sizes}, {"user", c.Users}}
}

// namedUsers is how many of those who gain most, and of those who lose most, are named.
const namedUsers = 5

// gainsAndLosses says who gains and who loses, most first. A user who loses a job is never among those who gain.
func gainsAndLosses(c *sim.Comparison) (gains, losses []string) {
	for _, u := range c.Users {
		phrases := jobChanges(u, countJobs)
		if phrases == nil {
			phrases = append(phrases, fmt.Sprintf("mean wait %s -> %s over %s", duration(u.Before.MeanWait), duration(u.After.MeanWait), countJobs(u.After.Jobs)))
		}
		line := printable(u.Name) + ": " + strings.Join(phrases, "; ")
		switch u.Sign() {
		case 1:
			gains = append(gains, line)
		case -1:
			losses = append(losses, line)
		}
	}
	slices.Reverse(losses)
	return shorten(gains, namedUsers), shorten(losses, namedUsers)
}

// namedCauses is how many causes of refusal are named.
const namedCauses = 10

func causes(refusals []sim.Refusal) (lines []string) {
	for _, r := range refusals {
		lines = append(lines, fmt.Sprintf("%d, such as job %s: %s", r.Jobs, r.Example, printable(r.Cause)))
	}
	return shorten(lines, namedCauses)
}

func unknowns() []string {
	return []string{
		"How users would respond: every job arrives when it became eligible, asks for the same and runs as long, on whatever node.",
		"Dependencies, holds and arrays' slot limits, which are fixed in those arrival times or absent.",
		"Jobs that the real cluster refused, or that were deleted before they ran.",
		"Node outages, setres reservations and operators' overrides: every node is up throughout.",
		"The jobs, usage and budgets from before the log begins.",
		"Users' groups beyond those that the log shows, and the memory of nodes that declare none.",
		"Chance: a tiny change reshuffles later starts, so differences of a few percent mean little.",
	}
}

// printable keeps a log's text from acting on a terminal.
func printable(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return '_'
		}
		return c
	}, text)
}
