package jobenv

import (
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Wording gives the lines that a node adds to a job's output, and the reasons for ending it at a limit.
// The reasons are TORQUE's in either dialect.
type Wording struct {
	pbs.RunWording
	Dialect job.Dialect
}

// Notice is a line for the job's standard error.
func (w Wording) Notice(text string) string {
	if w.Dialect == job.Slurm {
		return slurm.Notice(text)
	}
	return w.RunWording.Notice(text)
}

func (w Wording) lastLine(text string) string {
	if w.Dialect == job.Slurm {
		return slurm.Error(text)
	}
	return w.Notice(text)
}

// Killed is the last line of a job that was ended while it ran.
func (w Wording) Killed(reason string) string { return w.lastLine("job killed: " + reason) }

// NotStarted is the last line of a job whose script never began.
func (w Wording) NotStarted(reason string) string { return w.lastLine("job not started: " + reason) }

// Failed is the last line of a job that has lost output.
func (w Wording) Failed(reason string) string { return w.lastLine("job failed: " + reason) }

// AskForMem tells a user how a job asks for memory.
func (w Wording) AskForMem() string {
	if w.Dialect == job.Slurm {
		return slurm.AskForMem
	}
	return w.RunWording.AskForMem()
}
