package query

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// dependents lists the jobs that wait for a job, as TORQUE's mirror entries. An array stands for its elements.
func dependents(v *state.View, id job.ID) (mirror []job.Dependency) {
	for e := range v.Graph.EdgesOf(id) {
		for child := range v.Graph.HoldersOf(e.List) {
			mirror = append(mirror, job.Dependency{Type: job.Before + e.Type[len(job.After):], On: child, Count: e.Count})
			if child.IsArray() {
				break
			}
		}
	}
	slices.SortStableFunc(mirror, func(a, b job.Dependency) int { return a.On.Compare(b.On) })
	return slices.Compact(mirror)
}
