package depend

import (
	"iter"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// EdgesOfNumber yields the dependencies on the job or array of a number, and then those on its elements.
func (g Graph) EdgesOfNumber(number int64) iter.Seq[Edge] { return g.edgesFrom(job.NewID(number)) }
