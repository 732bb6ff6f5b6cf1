package slurm

import (
	"fmt"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// LastLines is how Slurm tells a user in a job's output that it has been killed. Workflow tools search for these words.
type LastLines struct {
	Job  int64 // its raw id
	Node string
}

// For gives the reason, and then any words that Slurm has for such an end. It is nil if l is zero.
func (l LastLines) For(kind job.ExitKind, reason string, now time.Time) []string {
	if l.Node == "" {
		return nil
	}
	const lead = "slurmstepd: error: "
	lines := []string{lead + "job killed: " + reason}
	cancelled := fmt.Sprintf("%s*** JOB %d ON %s CANCELLED AT %s", lead, l.Job, l.Node, now.Format(TimeLayout))
	switch kind {
	case job.ExitStopped:
		return append(lines, cancelled+" ***")
	case job.ExitOverWalltime:
		return append(lines, cancelled+" DUE TO TIME LIMIT ***")
	case job.ExitOverMemory:
		return append(lines, fmt.Sprintf("%sExceeded job memory limit: oom-kill event in StepId=%d.batch", lead, l.Job))
	}
	return lines
}
