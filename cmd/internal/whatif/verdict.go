package whatif

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/head/sim"
)

// rating says whether something has become better or worse.
type rating string

const (
	better rating = "better"
	worse  rating = "worse"
	mixed  rating = "mixed"
	same   rating = "same"
)

// verdict opens every report of a comparison.
type verdict struct {
	Rating rating `json:"rating"`
	// Headline is about the jobs that are lost or won, if there are any, and otherwise about waiting.
	Headline string   `json:"headline"`
	Details  []string `json:"details"`
}

// Title is the rating and the headline.
func (v *verdict) Title() string {
	words := map[rating]string{better: "Better", worse: "Worse", mixed: "Mixed", same: "About the same"}
	return words[v.Rating] + ": " + v.Headline
}

// verdictOf puts jobs before waiting: a change could cut any wait by turning jobs away. jobs is how many the log has.
func verdictOf(all sim.Change, jobs int) *verdict {
	v := &verdict{Rating: rateWaiting(all)}
	switch {
	case all.Lost() > all.Won():
		v.Rating = worse
	case all.Lost() > 0:
		v.Rating = mixed
	case all.Won() > 0:
		v.Rating = better
	}
	waiting := fmt.Sprintf("the mean wait %s", movement(duration, all.Before.MeanWait, all.After.MeanWait))
	utilization := fmt.Sprintf("Utilization %s.", movement(percentage, all.Before.Utilization, all.After.Utilization))
	counts := jobChanges(all, func(n int) string { return fmt.Sprintf("%d of %s (%s)", n, countJobs(jobs), share(n, jobs)) })
	if counts == nil {
		v.Headline = waiting
		v.Details = []string{
			fmt.Sprintf("The 95th percentile wait %s, and the slowdown %s.",
				movement(duration, float64(all.Before.P95Wait), float64(all.After.P95Wait)), movement(oneDecimal, all.Before.MeanSlowdown, all.After.MeanSlowdown)),
			utilization, "The same jobs run under both.",
		}
		return v
	}
	v.Headline = strings.Join(counts, "; ")
	v.Details = []string{utilization}
	if all.After.Jobs > 0 {
		v.Details = append(v.Details, fmt.Sprintf("For the %s that ran under both, %s.", countJobs(all.After.Jobs), waiting))
	}
	if all.Lost() > 0 && all.Gain() > 0 {
		v.Details = append(v.Details, "Shorter waits are no gain here: less work is done.")
	}
	if all.Lost() == 0 && all.Gain() < 0 {
		v.Details = append(v.Details, "Longer waits are the price of the added work.")
	}
	return v
}

func rateWaiting(c sim.Change) rating {
	seen := map[rating]bool{}
	for _, m := range measures() {
		if m.judged {
			seen[rate(m.of(c.Before), m.of(c.After))] = true
		}
	}
	switch {
	case seen[better] && seen[worse]:
		return mixed
	case seen[better]:
		return better
	case seen[worse]:
		return worse
	}
	return same
}

// noise is the change, as a ratio, below which a figure is not called better or worse.
const noise = 1.03

// rate is for a figure of which less is better.
func rate(before, after float64) rating {
	switch {
	case after > before*noise:
		return worse
	case after*noise < before:
		return better
	}
	return same
}

// jobChanges has a phrase for each way in which jobs are lost or won, losses first.
func jobChanges(c sim.Change, count func(int) string) (phrases []string) {
	for _, kind := range []struct {
		jobs  int
		words string
	}{
		{c.Refused, "newly refused"}, {c.Cut, "newly cut short by a walltime"},
		{c.Admitted, "newly admitted"}, {c.Spared, "no longer cut short"},
	} {
		if kind.jobs > 0 {
			phrases = append(phrases, count(kind.jobs)+" "+kind.words)
		}
	}
	return phrases
}

func movement(show func(float64) string, before, after float64) string {
	if show(before) == show(after) {
		return "stays at " + show(after)
	}
	verb := map[int]string{-1: "falls", 1: "rises"}[cmp.Compare(after, before)]
	return fmt.Sprintf("%s from %s to %s", verb, show(before), show(after))
}

// share never rounds some jobs to none, or most to all.
func share(n, of int) string {
	switch percent := 100 * float64(n) / float64(of); {
	case percent < 1:
		return "under 1%"
	case percent > 99 && n < of:
		return "over 99%"
	default:
		return fmt.Sprintf("%.0f%%", percent)
	}
}

func countJobs(n int) string { return counted(n, "job", "jobs") }

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}
