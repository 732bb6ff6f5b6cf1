package supervisor

import (
	"fmt"
	"slices"
	"syscall"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
)

// checkKernelLimits ends the whole job if the kernel has ended a part of it.
func (a *attempt) checkKernelLimits() {
	switch {
	case a.Share.Mem > 0 && a.Cgroups.Memory && a.group.OutOfMemory():
		a.overMemory(a.Share.Mem)
	case a.killedForMemory():
		a.overNodeMemory()
	case !a.FileSize.IsZero() && a.fatal == syscall.SIGXFSZ:
		a.overLimit(job.ExitOverFileSize, "%s", a.overFileText())
	case a.PCPUTime > 0 && a.fatal == syscall.SIGXCPU:
		a.overLimit(job.ExitOverCPUTime, "pcput %d exceeded limit %[1]d", int64(a.PCPUTime))
	}
}

func (a *attempt) overFileText() string {
	return fmt.Sprintf("file size %d kb exceeded limit %[1]d kb", a.FileSize.Bytes()>>10)
}

// killedForMemory reports whether the kernel has killed one of the job's processes for lack of memory.
// Without a cgroup, the evidence is a script that ends by a KILL that nobody asked for, after the host's count of such kills rose.
func (a *attempt) killedForMemory() bool {
	if a.Cgroups.Memory {
		return a.group.OOMKills() > 0
	}
	killed := a.verdict == nil && a.script.done() && a.script.exitStatus() == 128+int(syscall.SIGKILL)
	return killed && !a.sent[syscall.SIGKILL] && proc.OOMKills() > a.oomKills
}

// overNodeMemory ends a job that has lost a process because the node ran out of memory, not the job.
func (a *attempt) overNodeMemory() {
	if a.Share.Mem > 0 {
		a.overLimit(job.ExitOverMemory, "node %s ran out of memory, though the job was within its limit of %d kb", a.Share.Node, a.Share.Mem>>10)
		return
	}
	a.overLimit(job.ExitOverMemory, "node %s ran out of memory, and the job had asked for none; ask for it with -l mem=", a.Share.Node)
}

func (a *attempt) overMemory(peak int64) {
	a.progress.Usage.Mem = max(a.progress.Usage.Mem, peak)
	var where string
	if a.Parallel {
		where = " (the job's share of " + a.Share.Node + ")"
	}
	a.overLimit(job.ExitOverMemory, "mem job total %d kb exceeded limit %d kb%s", a.progress.Usage.Mem>>10, a.Share.Mem>>10, where)
}

// overLimit ends the job with no grace, in which it would only take more.
// It overrules the script's own status, because what the script left running is the job's too.
func (a *attempt) overLimit(kind job.ExitKind, format string, args ...any) {
	if a.verdict != nil && a.verdict.Cause == job.ScriptEnded {
		a.verdict = nil
	}
	if a.verdict == nil {
		a.decide(job.OverLimit, kind, format, args...)
		a.grace = 0
	}
}

// watchMemory acts before the script can go on without the process that the kernel is about to kill.
func (a *attempt) watchMemory() {
	if a.alarm = a.group.Alarm(); a.alarm == nil {
		return
	}
	alarm := a.alarm
	go func() {
		for alarm.Wait() == nil {
			a.call(func() {
				if a.verdict == nil {
					a.group.Kill()
					a.overMemory(a.Share.Mem)
				}
			})
		}
	}()
}

// watchDeaths notices an overrun that kills a process whose parent would carry on.
func (a *attempt) watchDeaths() {
	if a.FileSize.IsZero() && a.PCPUTime == 0 {
		return
	}
	deaths, err := proc.WatchDeaths()
	if err != nil { // the limit still holds, and is named if it ends the script
		return
	}
	a.deaths = deaths
	go func() {
		for d, err := deaths.Next(); err == nil; d, err = deaths.Next() {
			a.call(func() {
				if a.script != nil && d.Parent == a.script.pid || slices.ContainsFunc(slices.Collect(a.processes), func(p proc.Process) bool { return p.PID == d.Parent }) {
					a.fatal, a.amended = d.Signal, true
				}
			})
		}
	}()
}
