package supervisor

import (
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
)

// processes yields the job's, zombies too. Without a cgroup they are still all found,
// because the orphans of a subreaper's descendants become its children.
func (a *attempt) processes(yield func(proc.Process) bool) {
	if a.group.IsZero() {
		if !a.childless {
			slices.Values(a.family.Below(os.Getpid()))(yield)
		}
		return
	}
	for _, pid := range a.group.PIDs() {
		if p, ok := proc.Read(pid); ok && !yield(p) {
			return
		}
	}
}

func (a *attempt) empty() bool {
	if a.reap(); a.group.IsZero() {
		return a.childless
	}
	return len(a.group.PIDs()) == 0 && (a.script == nil || a.script.ended)
}

func (a *attempt) signal(s syscall.Signal) { a.signalExcept(s, nil) }

// signalExcept reaches the script first, so that its trap is due before it sees a command die.
func (a *attempt) signalExcept(s syscall.Signal, spared map[int]bool) {
	list := slices.Collect(a.processes)
	if i := slices.IndexFunc(list, func(p proc.Process) bool { return a.script != nil && p.PID == a.script.pid }); i > 0 {
		list[0], list[i] = list[i], list[0]
	}
	for _, p := range list {
		if !spared[p.PID] {
			_ = syscall.Kill(p.PID, s) // it may have just ended
		}
	}
}

// freeze stops the job's processes, or lets them go on.
func (a *attempt) freeze(frozen bool) {
	switch {
	case a.group.Freeze(frozen) == nil:
	case frozen:
		a.signal(syscall.SIGSTOP)
		a.signal(syscall.SIGSTOP) // for those born meanwhile
	default:
		a.signal(syscall.SIGCONT)
	}
}

func (a *attempt) thaw() {
	if a.suspended {
		a.freeze(false)
	}
}

// endProcesses sends TERM, to filters last, allows the grace, sends KILL, and returns only when nothing is left.
func (a *attempt) endProcesses() {
	a.stopClock()
	a.measure()
	if a.verdict.Cause == job.ScriptEnded {
		a.awaitLeftovers()
	}
	if a.empty() {
		a.thaw()
		return
	}
	filters := a.filters()
	if a.grace > 0 {
		a.signalExcept(syscall.SIGTERM, filters)
		a.hangUp()
	}
	a.thaw()
	began := time.Now()
	grace := func() time.Duration { return a.grace } // a later order may shorten it
	if len(filters) > 0 {
		a.poll(grace, began, func() bool { return a.onlyLeft(filters) })
		a.await(min(filterWait, a.grace-time.Since(began)), a.empty)
		a.endFilters(filters)
	}
	a.poll(grace, began, a.empty)
	if a.verdict.Cause == job.Stopped && a.grace > 0 && a.script != nil && !a.script.ended {
		a.verdict.Exit.Signal = job.SignalKill
	}
	a.killAll()
	a.measure()
}

func (a *attempt) killAll() {
	began, told := time.Now(), false
	for pause := time.Millisecond; !a.empty(); pause = min(2*pause, time.Second) {
		if a.group.IsZero() {
			a.signal(syscall.SIGSTOP) // a stopped process cannot fork
			a.signal(syscall.SIGKILL)
		} else {
			a.group.Kill()
		}
		if !a.await(pause, a.empty) && !told && time.Since(began) > 10*time.Second {
			a.note("%d processes outlive KILL, most likely in a file system that hangs; their slots stay taken", len(slices.Collect(a.processes)))
			a.publish()
			told = true
		}
	}
}
