package job

import "github.com/torsion-hpc/torsion/runtime/resource"

// Layout is where an attempt's tasks belong, in the order of their ranks.
type Layout []TaskGroup

// TaskGroup is consecutive tasks on one node.
type TaskGroup struct {
	// Part is the node's place among the attempt's parts.
	Part int `json:"part"`
	resource.Tasks
}

// TaskLayout is the attempt's layout. A job that did not speak of tasks has one on each slot.
func (a *Attempt) TaskLayout() Layout {
	if a.Layout != nil {
		return a.Layout
	}
	layout := make(Layout, len(a.Parts))
	for i, p := range a.Parts {
		layout[i] = TaskGroup{i, resource.Tasks{Count: p.Slots.Len(), Procs: 1}}
	}
	return layout
}

// First is the first group on a part, and the rank of its first task.
func (l Layout) First(part int) (group TaskGroup, rank int) {
	for _, g := range l {
		if g.Part == part {
			return g, rank
		}
		rank += g.Count
	}
	return TaskGroup{}, 0
}
