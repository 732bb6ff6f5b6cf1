// Package show has the words in which Slurm's commands show jobs: states, exit codes, reasons, times and resources.
package show

import (
	"fmt"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// State is a job's or a step's, by its long name.
type State string

// The states that Torsion's jobs can have.
const (
	Pending     State = "PENDING"
	Running     State = "RUNNING"
	Suspended   State = "SUSPENDED"
	Completing  State = "COMPLETING"
	Completed   State = "COMPLETED"
	Cancelled   State = "CANCELLED"
	Failed      State = "FAILED"
	Timeout     State = "TIMEOUT"
	NodeFail    State = "NODE_FAIL"
	Preempted   State = "PREEMPTED"
	OutOfMemory State = "OUT_OF_MEMORY"
	// Requeued is only that of an earlier attempt.
	Requeued State = "REQUEUED"
)

// states has all of Slurm's, since a filter may name one that no job here has.
var states = [...]struct {
	state State
	short string
}{
	{Pending, "PD"}, {Running, "R"}, {Suspended, "S"}, {Completed, "CD"}, {Cancelled, "CA"}, {Failed, "F"},
	{Timeout, "TO"}, {NodeFail, "NF"}, {Preempted, "PR"}, {"BOOT_FAIL", "BF"}, {"DEADLINE", "DL"},
	{OutOfMemory, "OOM"}, {Completing, "CG"}, {"CONFIGURING", "CF"}, {"RESIZING", "RS"}, {"RESV_DEL_HOLD", "RD"},
	{Requeued, "RQ"}, {"REQUEUE_FED", "RF"}, {"REQUEUE_HOLD", "RH"}, {"REVOKED", "RV"}, {"SIGNALING", "SI"},
	{"SPECIAL_EXIT", "SE"}, {"STAGE_OUT", "SO"}, {"STOPPED", "ST"},
}

// Short is the state's code, such as PD.
func (s State) Short() string {
	for i := range states {
		if states[i].state == s {
			return states[i].short
		}
	}
	return "?"
}

// Over reports whether a job in this state has ended.
func (s State) Over() bool { return s != Pending && s != Running && s != Suspended && s != Completing }

// ParseStates reads long names and codes in any case, with commas between them, or "all".
func ParseStates(text string) ([]State, error) {
	var chosen []State
	for word := range strings.SplitSeq(text, ",") {
		before := len(chosen)
		for _, s := range states {
			if strings.EqualFold(word, "all") || strings.EqualFold(word, string(s.state)) || strings.EqualFold(word, s.short) {
				chosen = append(chosen, s.state)
			}
		}
		if len(chosen) == before && word != "" {
			return nil, invalidState(word)
		}
	}
	return chosen, nil
}

func invalidState(word string) error {
	var names []string
	for _, s := range states {
		names = append(names, string(s.state))
	}
	return fmt.Errorf("%.40q is not one of %s", word, strings.Join(names, ","))
}

// StateOf is a job's state, from its letter and its Exit. That is nil for a job that was deleted before it ran.
func StateOf(letter job.State, exit *job.Exit) State {
	switch letter {
	case job.StateQueued, job.StateHeld, job.StateWaiting:
		return Pending
	case job.StateRunning:
		return Running
	case job.StateSuspended:
		return Suspended
	case job.StateExiting:
		return Completing
	}
	if exit == nil {
		return Cancelled
	}
	return EndState(*exit)
}

// EndState is the state in which a job or a step is left.
func EndState(e job.Exit) State {
	switch e.Kind {
	case job.ExitDeleted, job.ExitStopped:
		return Cancelled
	case job.ExitPreempted:
		return Preempted
	case job.ExitOverWalltime, job.ExitOverCPUTime:
		return Timeout
	case job.ExitOverMemory:
		return OutOfMemory
	case job.ExitLost:
		return NodeFail
	}
	if e.Succeeded() {
		return Completed
	}
	return Failed
}

// oomSignal is what Slurm shows in the place of a signal for a job that ran out of memory.
const oomSignal = 125

// CodeAndSignal is the two halves of ExitCode. No end but success gives two zeros.
func CodeAndSignal(e job.Exit) (code, signal int) {
	switch {
	case e.Kind == job.ExitOverMemory:
		return 0, oomSignal
	case e.Kind == job.ExitNormal:
		return e.Code, 0
	case e.Signal != 0:
		return 0, e.Signal
	case EndState(e) == Timeout || EndState(e) == Cancelled || e.Kind == job.ExitPreempted:
		return 0, job.SignalTerm
	}
	return max(1, e.Code), 0
}

// ExitCode is CODE:SIGNAL of a script or a step, and 0:0 if it has not ended or never ran.
func ExitCode(e *job.Exit) string {
	if e == nil {
		return "0:0"
	}
	code, signal := CodeAndSignal(*e)
	return fmt.Sprintf("%d:%d", code, signal)
}

// EndReason is the Reason of a job that has ended.
func EndReason(e *job.Exit) string {
	if e == nil {
		return NoReason
	}
	switch EndState(*e) {
	case Timeout:
		return "TimeLimit"
	case OutOfMemory:
		return "OutOfMemory"
	case NodeFail:
		return "NodeDown"
	case Failed:
		if e.Kind == job.ExitNormal {
			return "NonZeroExitCode"
		}
		return "JobLaunchFailure"
	}
	return NoReason
}

// NoReason is the Reason of a job that needs none.
const NoReason = "None"
