package sim

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"
)

// Comparison sets two replays of one workload side by side, over the jobs that ran in both.
type Comparison struct {
	Overall Change   `json:"overall"`
	Queues  []Change `json:"by_queue"`
	Users   []Change `json:"by_user"`
	Sizes   []Change `json:"by_size"`
	// Refused counts the jobs that ran before and do not after. Refusals has their causes, commonest first.
	Refused  int       `json:"newly_refused"`
	Refusals []Refusal `json:"refusals,omitempty"`
}

// Change is some jobs' figures before and after.
type Change struct {
	Name   string  `json:"name"`
	Before Figures `json:"before"`
	After  Figures `json:"after"`
}

// Gain is the seconds of waiting that the jobs are spared in all. It is negative for a loss.
func (c Change) Gain() float64 { return float64(c.After.Jobs) * (c.Before.MeanWait - c.After.MeanWait) }

// Refusal is one cause, with how many jobs it stops and one of them.
type Refusal struct {
	Cause   string `json:"cause"`
	Jobs    int    `json:"jobs"`
	Example string `json:"example"`
}

// Compare takes two results of the same workload. Users are in order of gain, the greatest first.
func Compare(before, after *Result) Comparison {
	var c Comparison
	var both []int
	jobs, refusals := after.workload.Jobs, map[string]Refusal{}
	for i, j := range jobs {
		switch cause := after.Fates[i].Refusal; {
		case before.Fates[i].Refusal != "":
		case cause == "":
			both = append(both, i)
		default:
			c.Refused++
			refusals[cause] = Refusal{cause, refusals[cause].Jobs + 1, cmp.Or(refusals[cause].Example, j.ID)}
		}
	}
	c.Refusals = slices.SortedFunc(maps.Values(refusals), func(a, b Refusal) int { return cmp.Or(b.Jobs-a.Jobs, strings.Compare(a.Cause, b.Cause)) })
	change := func(name string, members []int) Change {
		return Change{name, before.figures(members), after.figures(members)}
	}
	c.Overall = change("all", both)
	c.Queues = split(both, func(i int) string { return before.Fates[i].Queue }, change)
	c.Users = split(both, func(i int) string { return jobs[i].User }, change)
	slices.SortStableFunc(c.Users, func(a, b Change) int { return cmp.Compare(b.Gain(), a.Gain()) })
	c.Sizes = split(both, func(i int) int { return (bits.Len(uint(jobs[i].Procs-1)) + 1) / 2 }, func(class int, members []int) Change {
		if class == 0 {
			return change("1", members)
		}
		return change(fmt.Sprintf("%d-%d", 1<<(2*class-2)+1, 1<<(2*class)), members)
	})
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
