package sim

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"
)

// Comparison sets two replays of one workload side by side.
type Comparison struct {
	// Refused counts the jobs that ran before and do not after, and Admitted the reverse.
	// Refusals and Admissions have the causes of the refusal, commonest first.
	Refused    int       `json:"newly_refused"`
	Refusals   []Refusal `json:"refusals,omitempty"`
	Admitted   int       `json:"newly_admitted"`
	Admissions []Refusal `json:"admissions,omitempty"`

	Overall Change   `json:"overall"`
	Queues  []Change `json:"by_queue"`
	Users   []Change `json:"by_user"`
	Sizes   []Change `json:"by_size"`
}

// Change is what differs for some jobs. The figures of waiting are of those that ran in both replays, so
// that turning the slowest away is no gain. Utilization is of all that ran in each.
type Change struct {
	Name     string `json:"name"`
	Refused  int    `json:"newly_refused"`
	Admitted int    `json:"newly_admitted"`
	// Cut counts the jobs that a new walltime ends sooner, and Spared those that it no longer ends so soon.
	Cut    int     `json:"newly_cut_short"`
	Spared int     `json:"no_longer_cut_short"`
	Before Figures `json:"before"`
	After  Figures `json:"after"`
}

// Gain is the seconds of waiting that the jobs are spared in all. It is negative for a loss.
func (c Change) Gain() float64 { return float64(c.After.Jobs) * (c.Before.MeanWait - c.After.MeanWait) }

// Lost counts the jobs whose work is no longer done.
func (c Change) Lost() int { return c.Refused + c.Cut }

// Won counts the jobs whose work was not done before.
func (c Change) Won() int { return c.Admitted + c.Spared }

// Sign is 1 for a gain, -1 for a loss and 0 for neither. No saving of waiting makes up for a lost job.
func (c Change) Sign() int {
	return cmp.Or(cmp.Compare(0, c.Lost()), cmp.Compare(c.Won(), 0), cmp.Compare(c.Gain(), 0))
}

// Refusal is one cause, with how many jobs it stops and one of them.
type Refusal struct {
	Cause   string `json:"cause"`
	Jobs    int    `json:"jobs"`
	Example string `json:"example"`
}

// refusals groups the causes for which some jobs did not run, commonest first.
func (r *Result) refusals(jobs []int) []Refusal {
	byCause := map[string]Refusal{}
	for _, i := range jobs {
		cause := r.Fates[i].Refusal
		known := byCause[cause]
		byCause[cause] = Refusal{cause, known.Jobs + 1, cmp.Or(known.Example, r.workload.Jobs[i].ID)}
	}
	return slices.SortedFunc(maps.Values(byCause), func(a, b Refusal) int { return cmp.Or(b.Jobs-a.Jobs, strings.Compare(a.Cause, b.Cause)) })
}

// Compare takes two results of the same workload. Users go from the greatest gain to the greatest loss.
func Compare(before, after *Result) Comparison {
	var either, refused, admitted []int
	jobs := after.workload.Jobs
	for i := range jobs {
		switch ranBefore, runsAfter := before.Fates[i].ran(), after.Fates[i].ran(); {
		case !ranBefore && !runsAfter:
			continue
		case !runsAfter:
			refused = append(refused, i)
		case !ranBefore:
			admitted = append(admitted, i)
		}
		either = append(either, i)
	}
	change := func(name string, members []int) Change { return changeOf(name, before, after, members) }
	c := Comparison{
		Refused: len(refused), Refusals: after.refusals(refused),
		Admitted: len(admitted), Admissions: before.refusals(admitted),
		Overall: change("all", either),
	}
	c.Queues = split(either, func(i int) string { return cmp.Or(before.Fates[i].Queue, after.Fates[i].Queue) }, change)
	c.Users = split(either, func(i int) string { return jobs[i].User }, change)
	slices.SortStableFunc(c.Users, func(a, b Change) int {
		return cmp.Or(a.Lost()-b.Lost(), b.Won()-a.Won(), cmp.Compare(b.Gain(), a.Gain()))
	})
	c.Sizes = split(either, func(i int) int { return (bits.Len(uint(jobs[i].Procs-1)) + 1) / 2 }, func(class int, members []int) Change {
		if class == 0 {
			return change("1", members)
		}
		return change(fmt.Sprintf("%d-%d", 1<<(2*class-2)+1, 1<<(2*class)), members)
	})
	return c
}

// changeOf takes jobs that ran in at least one of the replays.
func changeOf(name string, before, after *Result, members []int) Change {
	c := Change{Name: name}
	var both []int
	for _, i := range members {
		switch {
		case !after.Fates[i].ran():
			c.Refused++
		case !before.Fates[i].ran():
			c.Admitted++
		default:
			both = append(both, i)
			if after.Fates[i].Cut && after.runtime(i) < before.runtime(i) {
				c.Cut++
			} else if before.Fates[i].Cut && after.runtime(i) > before.runtime(i) {
				c.Spared++
			}
		}
	}
	c.Before = before.figures(both)
	c.Before.Utilization = before.utilization(members)
	c.After = after.figures(both)
	c.After.Utilization = after.utilization(members)
	return c
}

func split[K cmp.Ordered](jobs []int, keyOf func(int) K, change func(K, []int) Change) []Change {
	groups := map[K][]int{}
	for _, i := range jobs {
		groups[keyOf(i)] = append(groups[keyOf(i)], i)
	}
	changes := []Change{}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		changes = append(changes, change(key, groups[key]))
	}
	return changes
}
