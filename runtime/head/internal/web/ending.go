package web

import (
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"
	"github.com/torsion-hpc/torsion/runtime/job"
)

var outcomeWords = map[api.JobOutcome]string{
	api.Succeeded:   "succeeded",
	api.Failed:      "failed",
	api.TimedOut:    "out of time",
	api.OutOfMemory: "out of memory",
	api.Preempted:   "preempted",
	api.Lost:        "lost with its node",
	api.Deleted:     "deleted",
}

var exitWords = map[job.ExitKind]string{
	job.ExitOverWalltime:    "out of walltime",
	job.ExitOverCPUTime:     "out of processor time",
	job.ExitOverFileSize:    "over its file size limit",
	job.ExitOutputLost:      "failed to write its output",
	job.ExitStopped:         "stopped by the server",
	job.ExitStartFailed:     "failed to start",
	job.ExitNotStarted:      "failed to start",
	job.ExitNoShell:         "failed to start",
	job.ExitPrologueRefused: "refused by the prologue",
}

// ending is how a job ended, in few enough words for a list.
func ending(p *api.PastJob) string {
	switch e := p.Exit; {
	case p.Elements != nil:
		return arrayEnding(p)
	case e == nil || p.Outcome == api.Succeeded:
		return outcomeWords[p.Outcome]
	case e.Kind == job.ExitNormal:
		return fmt.Sprint("failed, exit status ", e.Code)
	case e.Kind == job.ExitSignalled || e.Kind == job.ExitSignalSent:
		return fmt.Sprint("ended by signal ", e.Signal)
	case exitWords[e.Kind] != "":
		return exitWords[e.Kind]
	}
	return outcomeWords[p.Outcome]
}

// arrayEnding goes by the counts, since one deleted element makes the outcome of the whole array "deleted".
func arrayEnding(p *api.PastJob) string {
	n := p.Elements
	switch {
	case n.Failed+n.Cancelled == 0:
		return outcomeWords[p.Outcome]
	case n.Succeeded == 0 && (n.Failed == 0 || p.Outcome == api.Deleted):
		return outcomeWords[api.Deleted]
	case n.Failed == 0:
		return fmt.Sprintf("%s succeeded, %s deleted", format.Number(n.Succeeded), format.Number(n.Cancelled))
	case p.Outcome == api.Deleted:
		return fmt.Sprintf("deleted, after %s succeeded", format.Counted(n.Succeeded, "element"))
	}
	return fmt.Sprintf("%s did not succeed", format.Counted(n.Failed+n.Cancelled, "element"))
}

// silentNodes are those of an active job that the server is waiting to hear from again.
func silentNodes(v *state.View, j *job.Job) (names []string) {
	if j.Phase != job.Active {
		return nil
	}
	for _, p := range j.Attempt.Parts {
		if h := v.Host(p.Node); p.Stage < job.Finished && (h == nil || !h.Connected) {
			names = append(names, p.Node)
		}
	}
	return names
}
