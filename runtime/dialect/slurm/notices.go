package slurm

import (
	"fmt"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// LastLines is how Slurm tells a user in a job's output that it has met a limit. Workflow tools search for these words.
type LastLines struct {
	Job  int64 // its raw id
	Node string
}

// For is the line for an end, or "" if there is none.
func (l LastLines) For(kind job.ExitKind, now time.Time) string {
	switch {
	case l.Node == "":
	case kind == job.ExitOverWalltime:
		return fmt.Sprintf("slurmstepd: error: *** JOB %d ON %s CANCELLED AT %s DUE TO TIME LIMIT ***", l.Job, l.Node, now.Format(TimeLayout))
	case kind == job.ExitOverMemory:
		return fmt.Sprintf("slurmstepd: error: Exceeded job memory limit: oom-kill event in StepId=%d.batch", l.Job)
	}
	return ""
}
