package pbs

import "github.com/torsion-hpc/torsion/runtime/job"

const (
	// A shell reports a signal as its number above shellSignal, and TORQUE one that it sent above sentSignal.
	shellSignal = 128
	sentSignal  = 256
	maxSignal   = 64
)

// StatusNoShell is TORQUE's exit status for a program that cannot be started.
const StatusNoShell = 254

// fixedStatuses are the ends that have one number each, and the cause that tells them from a script's own code.
var fixedStatuses = [...]struct {
	kind   job.ExitKind
	status int
	cause  job.Cause
}{
	{job.ExitStartFailed, -1, ""},
	{job.ExitPrologueRefused, -2, ""},
	{job.ExitNotStarted, -3, ""},
	{job.ExitLost, -4, ""},
	{job.ExitOverMemory, -10, ""},
	{job.ExitOverWalltime, -11, ""},
	{job.ExitOverCPUTime, -12, ""},
	{job.ExitOutputLost, 74, job.OverLimit},                 // EX_IOERR
	{job.ExitOverFileSize, shellSignal + 25, job.OverLimit}, // SIGXFSZ
	{job.ExitNoShell, StatusNoShell, job.Rejected},
}

// ExitStatus is exit_status.
func ExitStatus(e job.Exit) int {
	switch e.Kind {
	case job.ExitNormal:
		return e.Code
	case job.ExitSignalled:
		return shellSignal + e.Signal
	case job.ExitSignalSent, job.ExitStopped, job.ExitDeleted, job.ExitPreempted:
		return sentSignal + e.Signal
	}
	for _, fixed := range fixedStatuses {
		if fixed.kind == e.Kind {
			return fixed.status
		}
	}
	return ExitStatus(job.ExitLost.Exit()) // a kind of a later release must not pass for success
}

// ParseExitStatus is the end that has this exit_status. The cause may be "" if it is not known.
// A status that a script could have exited with is taken for its own code, unless the cause says otherwise.
func ParseExitStatus(status int, cause job.Cause) job.Exit {
	for _, fixed := range fixedStatuses {
		if fixed.status == status && (fixed.cause == "" || fixed.cause == cause) {
			return fixed.kind.Exit()
		}
	}
	signal := status - sentSignal
	switch {
	case signal < 1 || signal > maxSignal:
		return job.Exit{Code: status}
	case cause != job.ScriptEnded && (signal == job.SignalTerm || signal == job.SignalKill):
		return job.Exit{Kind: job.ExitStopped, Signal: signal}
	}
	return job.Exit{Kind: job.ExitSignalSent, Signal: signal}
}
