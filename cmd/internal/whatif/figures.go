package whatif

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/torsion-hpc/torsion/runtime/sim"
)

// measure is one of the figures by which replays are compared.
type measure struct {
	name   string
	of     func(sim.Figures) float64
	show   func(float64) string
	judged bool // by --threshold
}

func measures() []measure {
	return []measure{
		{"mean wait", func(f sim.Figures) float64 { return f.MeanWait }, duration, true},
		{"95th percentile wait", func(f sim.Figures) float64 { return float64(f.P95Wait) }, duration, true},
		{"longest wait", func(f sim.Figures) float64 { return float64(f.MaxWait) }, duration, false},
		{"slowdown", func(f sim.Figures) float64 { return f.MeanSlowdown }, func(x float64) string { return fmt.Sprintf("%.1f", x) }, true},
		{"utilization", func(f sim.Figures) float64 { return f.Utilization }, func(x float64) string { return fmt.Sprintf("%.1f%%", 100*x) }, false},
	}
}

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

// gainsAndLosses says who waits less and who waits longer.
func gainsAndLosses(c *sim.Comparison) (gains, losses []string) {
	describe := func(u sim.Change) string {
		return fmt.Sprintf("%s: mean wait %s -> %s over %d jobs", printable(u.Name), duration(u.Before.MeanWait), duration(u.After.MeanWait), u.After.Jobs)
	}
	for _, u := range c.Users {
		if u.Gain() > 0 {
			gains = append(gains, describe(u))
		} else if u.Gain() < 0 {
			losses = append(losses, describe(u))
		}
	}
	slices.Reverse(losses)
	shorten := func(lines []string) []string {
		if len(lines) > namedUsers {
			return append(lines[:namedUsers], fmt.Sprintf("and %d more", len(lines)-namedUsers))
		}
		return lines
	}
	return shorten(gains), shorten(losses)
}

func refusals(c *sim.Comparison) (lines []string) {
	for _, r := range c.Refusals[:min(len(c.Refusals), 10)] {
		lines = append(lines, fmt.Sprintf("%d, such as job %s: %s", r.Jobs, r.Example, printable(r.Cause)))
	}
	return lines
}

func unknowns() []string {
	return []string{
		"How users would respond: every job arrives when it became eligible, asks for the same and runs as long, on whatever node.",
		"Dependencies, holds and arrays' slot limits, which are fixed in those arrival times or absent.",
		"Jobs that were refused, or deleted before they ran.",
		"Node outages, setres reservations and operators' overrides: every node is up throughout.",
		"The jobs, usage and budgets from before the log begins.",
		"Users' other groups, so queues' group and host lists, and their limits on queued jobs, are not applied.",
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
