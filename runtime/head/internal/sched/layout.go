package sched

import "github.com/torsion-hpc/torsion/runtime/job"

// layout says where the tasks belong, given the seats in the order of the request.
func (f *fitting) layout(portions []portion) *job.Layout {
	parts := make(map[int]int, len(portions))
	for i, p := range portions {
		parts[p.node] = i
	}
	var layout job.Layout
	for _, s := range f.seats {
		if s.chunk.isLicence() {
			continue
		}
		group := job.TaskGroup{Part: parts[s.node], Tasks: s.chunk.Tasks}
		group.Count *= s.pieces
		layout = append(layout, group)
	}
	return &layout
}
