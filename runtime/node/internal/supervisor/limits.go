package supervisor

import (
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
	"github.com/torsion-hpc/torsion/runtime/node/internal/diskroom"
	"github.com/torsion-hpc/torsion/runtime/node/internal/eventloop"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
	"github.com/torsion-hpc/torsion/runtime/node/internal/sharedmem"
)

const (
	// pollEvery is for a job with a limit that the kernel does not enforce.
	pollEvery = 250 * time.Millisecond
	// Usage is reported each second at first, then every reportEvery.
	reportEvery = 5 * time.Second
	// otherNodesMargin lets the first node be the one to end a job at its walltime.
	otherNodesMargin = time.Minute
)

// limitState is what it takes, beside the plan and the meter, to hold a running part to its limits.
type limitState struct {
	// walltime and wantSuspended are as last amended.
	walltime                 time.Duration
	wantSuspended, suspended bool
	// warnedOf is the walltime of which the job has last been warned.
	warnedOf time.Duration
	// checkNow cuts short the wait for the next check.
	checkNow          bool
	began, nextReport time.Time
	// firstTaskAt is what the clock showed when the node got its first task.
	firstTaskAt *time.Duration

	// fatal is a signal for an overrun that has ended one of the job's processes.
	fatal syscall.Signal
	// oomKills is the host's count when the job started, if it has no cgroup to count its own.
	oomKills int64
	alarm    *cgroup.Alarm
	deaths   *proc.Deaths
	guard    *sharedmem.Guard
	scratch  diskroom.Scratch
	// filledDisk says that the job is ended for its temporary files.
	filledDisk bool
}

func (l *limitState) start() {
	l.began = time.Now()
	l.nextReport = l.began.Add(time.Second)
}

func (l *limitState) killedBy(s syscall.Signal) {
	l.fatal = s
	l.checkNow = true
}

// remaining is the walltime that is left.
func (a *attempt) remaining() time.Duration {
	l := &a.limits
	switch {
	case l.walltime == 0 || l.suspended || a.Rank > 0 && l.firstTaskAt == nil:
		return eventloop.Forever
	case a.Rank > 0: // in case neither the first node nor the server can say so
		return l.walltime + otherNodesMargin + *l.firstTaskAt - a.meter.elapsed()
	}
	return l.walltime - a.meter.elapsed()
}

func (a *attempt) untilCheck() time.Duration {
	wait := min(a.remaining(), a.untilWarning(), time.Until(a.limits.nextReport))
	if a.CPUTime > 0 || !a.VMem.IsZero() || a.pollsMemory() {
		return min(wait, pollEvery)
	}
	return wait
}

func (a *attempt) pollsMemory() bool { return a.Share.Mem > 0 && !a.Cgroups.Memory }

// check applies the last amendment, holds the job to its limits, and reports its usage when that is due.
func (a *attempt) check() {
	a.limits.checkNow = false
	if a.verdict != nil {
		return
	}
	a.applySuspension()
	a.warnIfDue()
	a.writeMessages()
	a.meter.measure()
	a.checkKernelLimits()
	a.checkScratch()
	used := a.progress.Usage
	switch {
	case a.pollsMemory() && used.Mem > a.Share.Mem:
		a.overMemory(used.Mem)
	case !a.VMem.IsZero() && used.VMem > a.VMem.Bytes():
		a.overLimit(job.ExitOverMemory, "%s", a.Wording.OverVMem(used.VMem, a.VMem.Bytes()))
	case a.CPUTime > 0 && used.CPU > a.CPUTime.Std():
		a.decide(job.OverLimit, job.ExitOverCPUTime, "%s", a.Wording.OverCPUTime(used.CPU, a.CPUTime.Std()))
	case a.remaining() <= 0:
		a.decide(job.OverLimit, job.ExitOverWalltime, "%s", a.Wording.OverWalltime(used.Wall, a.limits.walltime))
	case !time.Now().Before(a.limits.nextReport):
		a.report()
	}
}

func (a *attempt) applySuspension() {
	l := &a.limits
	if l.suspended == l.wantSuspended {
		return
	}
	l.suspended = l.wantSuspended
	a.processes.freeze(l.suspended)
	a.meter.stop()
	if !l.suspended {
		a.meter.start()
	}
	l.nextReport = time.Now()
}

func (a *attempt) report() {
	a.publishWith(a.meter.readings.take(time.Now(), a.progress.Usage.CPU, false))
	interval := time.Second
	if time.Since(a.limits.began) > 2*reportEvery {
		interval = reportEvery
	}
	a.limits.nextReport = time.Now().Add(interval)
}

// reaped counts a child that has ended, and notices if a limit has ended it.
func (a *attempt) reaped(status syscall.WaitStatus, used *syscall.Rusage) {
	if a.progress.Stage != job.Running || a.hooks.running {
		return
	}
	a.meter.addReaped(used)
	for _, s := range []syscall.Signal{syscall.SIGXFSZ, syscall.SIGXCPU} {
		if status.Signal() == s || status.ExitStatus() == 128+int(s) {
			a.limits.killedBy(s)
		}
	}
}

// checkKernelLimits ends the whole job if the kernel has ended a part of it.
func (a *attempt) checkKernelLimits() {
	switch {
	case a.Share.Mem > 0 && a.Cgroups.Memory && a.processes.group.OutOfMemory():
		a.overMemory(a.Share.Mem)
	case a.killedForMemory():
		a.overNodeMemory()
	case !a.FileSize.IsZero() && a.limits.fatal == syscall.SIGXFSZ:
		a.overLimit(job.ExitOverFileSize, "%s", a.Wording.OverFileSize(a.FileSize.Bytes()))
	case a.PCPUTime > 0 && a.limits.fatal == syscall.SIGXCPU:
		a.overLimit(job.ExitOverCPUTime, "%s", a.Wording.OverProcessCPUTime(a.PCPUTime.Std()))
	}
}

// killedForMemory reports whether the kernel has killed one of the job's processes for lack of memory.
// Without a cgroup, the evidence is a script that ends by a KILL that nobody asked for, after the host's count of such kills rose.
func (a *attempt) killedForMemory() bool {
	if a.Cgroups.Memory {
		return a.processes.group.OOMKills() > 0
	}
	script := a.processes.script
	killed := a.verdict == nil && script.Ended() && script.ExitStatus() == 128+int(syscall.SIGKILL)
	return killed && !a.sent[syscall.SIGKILL] && proc.OOMKills() > a.limits.oomKills
}

// overNodeMemory ends a job that has lost a process because the node ran out of memory, not the job.
func (a *attempt) overNodeMemory() {
	if a.Share.Mem > 0 {
		a.overLimit(job.ExitOverMemory, "node %s ran out of memory, though the job was within its limit of %d kb", a.Share.Node, a.Share.Mem>>10)
		return
	}
	a.overLimit(job.ExitOverMemory, "node %s ran out of memory, and the job had asked for none; %s", a.Share.Node, a.Wording.AskForMem())
}

// guardSharedMemory keeps a job that has asked for no memory from stranding that of the others.
func (a *attempt) guardSharedMemory() {
	if !a.Cgroups.Memory || a.Share.Mem > 0 {
		return
	}
	start := sharedmem.StartGuardAtRest
	if a.MemPromised {
		start = sharedmem.StartGuard
	}
	a.limits.guard = start(a.Cgroups, a.processes.group, func() { a.loop.Call(a.overSharedMemory) })
}

// overSharedMemory kills at once, since what the job writes to a tmpfs meanwhile stays. It is too late for one that is ending.
func (a *attempt) overSharedMemory() {
	if a.verdict != nil {
		return
	}
	a.processes.group.Kill()
	a.overLimit(job.ExitOverMemory, "its files in a tmpfs or its shared memory were taking memory that other jobs on %s had asked for, and it had asked for none; %s",
		a.Share.Node, a.Wording.AskForMem())
}

func (a *attempt) overMemory(peak int64) {
	a.meter.readings.sawMem(peak)
	a.progress.Usage.Mem = max(a.progress.Usage.Mem, peak)
	reason := a.Wording.OverMem(a.progress.Usage.Mem, a.Share.Mem)
	if a.Parallel {
		reason += " (the job's share of " + a.Share.Node + ")"
	}
	a.overLimit(job.ExitOverMemory, "%s", reason)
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
	alarm := a.processes.group.Alarm()
	if alarm == nil {
		return
	}
	a.limits.alarm = alarm
	go func() {
		for alarm.Wait() == nil {
			a.loop.Call(func() {
				if a.verdict == nil {
					a.processes.group.Kill()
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
	a.limits.deaths = deaths
	go func() {
		for {
			death, err := deaths.Next()
			if err != nil {
				return
			}
			a.loop.Call(func() {
				if a.processes.has(death.Parent) {
					a.limits.killedBy(death.Signal)
				}
			})
		}
	}()
}
