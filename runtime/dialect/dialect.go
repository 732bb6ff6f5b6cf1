// Package dialect is where the server and the nodes ask what a job's dialect means for it.
// Each dialect is a package below this one, and has an entry in conventions.
package dialect

import (
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Conventions are what depends on the commands by which a job came in.
type Conventions interface {
	// OutputName is the name of a stream's file if the job gives none. All of an array has the same.
	OutputName(j *job.Job, stream job.Stream) string
	// OutputSuffix is what an element adds to an output path, given before ExpandPath. It is empty for other jobs.
	OutputSuffix(j *job.Job, path string) string
	// ExpandPath fills in the placeholders of a path. It calls variables only if it needs the job's environment.
	ExpandPath(j *job.Job, path string, variables func() map[string]string) string
}

var conventions = map[job.Dialect]Conventions{
	job.PBS:        pbs.Conventions{},
	job.Slurm:      slurm.Conventions{},
	job.PBSInSlurm: slurm.Conventions{},
}

// Check refuses a dialect that this release does not have.
func Check(d job.Dialect) error {
	if conventions[d] == nil {
		return fmt.Errorf("there is no dialect %.40q: leave it out for PBS", d)
	}
	return nil
}

// Of is the conventions of a job's dialect. A node that is older than its server takes one that it lacks for PBS.
func Of(j *job.Job) Conventions {
	if c := conventions[j.Dialect]; c != nil {
		return c
	}
	return conventions[job.PBS]
}
