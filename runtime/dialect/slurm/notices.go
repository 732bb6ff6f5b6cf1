package slurm

import (
	"fmt"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// Notice is a line for the job's standard error.
func Notice(text string) string { return "slurmstepd: " + text }

// Error is a Notice of what has ended the job.
func Error(text string) string { return Notice("error: " + text) }

// AskForMem tells a user how a job asks for memory.
const AskForMem = "ask for it with --mem"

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
	lead := Error("")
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
