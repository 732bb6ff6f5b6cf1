package state

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/ancestry"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// storeAncestry follows the saving of a new job, so that a crash leaves no record for a number that is given out again.
func (s *State) storeAncestry(j *job.Job, asked []job.Dependency, l linkage) {
	// A singleton names no job until it is linked.
	named := slices.DeleteFunc(slices.Clone(asked), func(d job.Dependency) bool { return d.Type == job.Singleton })
	if op, ok := ancestry.Enter(j, append(named, l.unmet...)); ok {
		s.write(op)
	}
}

// forgetAncestry is for a job whose dependencies are replaced.
func (s *State) forgetAncestry(id job.ID) {
	if _, isElement := id.Index(); !isElement {
		s.write(store.Delete(records.AncestryKey(id)))
	}
}
