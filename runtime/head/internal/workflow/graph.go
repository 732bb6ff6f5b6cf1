// Package workflow lays out jobs and their dependencies as a picture that stays small however many they are.
// Jobs go in rows, each below all that it waits for, and alike jobs of a row fold into one box.
package workflow

import "github.com/torsion-hpc/torsion/runtime/job"

// State is how a job stands. The earlier is the more worth noticing.
type State int

// The states.
const (
	Failed State = iota
	Running
	Queued
	Blocked
	Deleted
	Succeeded
	states
)

func (s State) String() string {
	return [states]string{"failed", "running", "queued", "blocked", "deleted", "succeeded"}[s]
}

// Step is a job, or an array.
type Step struct {
	ID    job.ID
	Name  string
	State State
}

// Link says that one step waits, or waited, for another. Both are places in Graph.Steps.
type Link struct {
	Parent, Child int
	Type          job.DependType
}

// Graph is a workflow around its first step. A link may be there several times.
type Graph struct {
	Steps []Step
	Links []Link
	// Partial is set if it was too large to be followed to its ends.
	Partial bool
}

// depths is each step's row: one more than its deepest parent's. It is -1 for a step that is not joined to the first.
func (g Graph) depths() []int {
	parents := make([][]int, len(g.Steps))
	neighbours := make([][]int, len(g.Steps))
	for _, l := range g.Links {
		parents[l.Child] = append(parents[l.Child], l.Parent)
		neighbours[l.Child] = append(neighbours[l.Child], l.Parent)
		neighbours[l.Parent] = append(neighbours[l.Parent], l.Child)
	}
	depths := make([]int, len(g.Steps))
	for i := range depths {
		depths[i] = -1
	}
	var measure func(step int) int
	measure = func(step int) int {
		if depths[step] < 0 {
			// Arrays whose elements wait for each other's can form a circle, which ends here.
			depths[step] = 0
			deepest := -1
			for _, parent := range parents[step] {
				deepest = max(deepest, measure(parent))
			}
			depths[step] = deepest + 1
		}
		return depths[step]
	}
	joined := make([]bool, len(g.Steps))
	joined[0] = true
	for queue := []int{0}; len(queue) > 0; queue = queue[1:] {
		measure(queue[0])
		for _, next := range neighbours[queue[0]] {
			if !joined[next] {
				joined[next] = true
				queue = append(queue, next)
			}
		}
	}
	return depths
}
