package supervisor

import (
	"slices"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/eventloop"
	"github.com/torsion-hpc/torsion/runtime/node/internal/process"
)

// untilWarning is the time before the job's warning is due. Only the first node keeps it; the server tells the others.
// A job whose walltime is raised after its warning gets another.
func (a *attempt) untilWarning() time.Duration {
	l := &a.limits
	if a.Warning.Signal == 0 || a.Rank > 0 || l.suspended || l.walltime <= l.warnedOf {
		return eventloop.Forever
	}
	before := a.Warning.Before.Std()
	if before >= l.walltime { // at once, it would end a script that has yet to set its trap
		before = l.walltime / 2
	}
	return a.remaining() - before
}

func (a *attempt) warnIfDue() {
	if a.untilWarning() > 0 {
		return
	}
	a.limits.warnedOf = a.limits.walltime
	a.addEvent(job.Event{Kind: job.EventWarned, Number: a.Warning.Signal, Duration: max(0, a.remaining().Round(time.Second))})
	a.sendWarning()
	a.publish()
}

// sendWarning spares the filters of the script's output, such as a tee, without which its trap could print nothing.
func (a *attempt) sendWarning() {
	if a.progress.Stage != job.Running {
		return
	}
	signal := syscall.Signal(a.Warning.Signal)
	a.sent[signal] = true
	switch a.Warning.To {
	case job.ToAll:
		a.processes.signalExcept(signal, a.processes.filters())
	case job.ToScript:
		if a.processes.script.Running() {
			_ = syscall.Kill(a.processes.script.PID, signal) // it may have just ended
		}
	case job.ToTasks:
		for _, task := range a.runningTasks() {
			_ = syscall.Kill(-task.PID, signal) // it may have just ended
		}
	}
}

func (a *attempt) runningTasks() []*process.Child {
	a.tasks = slices.DeleteFunc(a.tasks, (*process.Child).Ended)
	return a.tasks
}
