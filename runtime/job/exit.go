package job

// Exit is how a run ended. The zero value is success. Each dialect has its own numbers for these.
type Exit struct {
	Kind ExitKind `json:"kind,omitempty"`
	// Code is the script's own, if it exited.
	Code int `json:"code,omitempty"`
	// Signal is the number of the signal that ended a signalled or stopped script.
	Signal int `json:"signal,omitempty"`
}

// ExitKind is the way in which a run ended.
type ExitKind string

// The script ended by itself.
const (
	ExitNormal     ExitKind = ""           // with Code
	ExitSignalled  ExitKind = "signalled"  // by a Signal that did not come from the server
	ExitSignalSent ExitKind = "signalSent" // by a Signal that a user had the server send
)

// The server stopped the run. Signal is SignalKill if the script outlasted its grace, and else SignalTerm.
const (
	ExitStopped   ExitKind = "stopped" // a node does not know why; the server leaves it so for a rerun
	ExitDeleted   ExitKind = "deleted"
	ExitPreempted ExitKind = "preempted"
)

// The run passed a limit, or lost output.
const (
	ExitOverWalltime ExitKind = "overWalltime"
	ExitOverMemory   ExitKind = "overMemory"
	ExitOverCPUTime  ExitKind = "overCPUTime"
	ExitOverFileSize ExitKind = "overFileSize"
	ExitOutputLost   ExitKind = "outputLost"
)

// The script did not run, or nobody knows how it ended.
const (
	ExitStartFailed     ExitKind = "startFailed" // and would fail again
	ExitNoShell         ExitKind = "noShell"
	ExitPrologueRefused ExitKind = "prologueRefused"
	ExitNotStarted      ExitKind = "notStarted" // but may start later, or elsewhere
	ExitLost            ExitKind = "lost"
)

// The signals that stop a run, by their numbers on Linux.
const (
	SignalKill = 9
	SignalTerm = 15
)

// Succeeded reports whether the script exited with code 0.
func (e Exit) Succeeded() bool { return e == Exit{} }

// Exit is the end of this kind. One that the server caused is taken to have needed no more than TERM.
func (k ExitKind) Exit() Exit {
	if k == ExitStopped || k == ExitDeleted || k == ExitPreempted {
		return Exit{Kind: k, Signal: SignalTerm}
	}
	return Exit{Kind: k}
}
