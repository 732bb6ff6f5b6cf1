package supervisor

import (
	"slices"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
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
	if a.Warning.To == job.ToAll {
		a.processes.signalExcept(signal, a.processes.filters())
	} else {
		a.signalSome(api.AimedSignal{Number: a.Warning.Signal, To: a.Warning.To})
	}
}

func (a *attempt) runningTasks() []*process.Child {
	a.tasks = slices.DeleteFunc(a.tasks, (*process.Child).Ended)
	return a.tasks
}
