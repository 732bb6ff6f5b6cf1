package supervisor

import (
	"os"
	"slices"
	"syscall"

	"github.com/torsion-hpc/torsion/runtime/internal/proc"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// checkKernelLimits ends the whole job if the kernel has ended a part of it.
func (a *attempt) checkKernelLimits() {
	switch {
	case a.Share.Mem > 0 && a.Cgroups.Memory && a.group.OutOfMemory():
		a.overMemory(a.Share.Mem)
	case !a.FileSize.IsZero() && (a.fatal == syscall.SIGXFSZ || a.fileAtLimit()):
		a.overLimit(128+int(syscall.SIGXFSZ), "file size %d kb exceeded limit %[1]d kb", a.FileSize.Bytes()>>10)
	case a.PCPUTime > 0 && a.fatal == syscall.SIGXCPU:
		a.overLimit(job.StatusOverCPU, "pcput %d exceeded limit %[1]d", int64(a.PCPUTime))
	}
}

func (a *attempt) fileAtLimit() bool {
	for _, stream := range a.Spooled {
		if info, err := os.Stat(a.Folder.File(stream)); err == nil && info.Size() >= a.FileSize.Bytes() {
			return true
		}
	}
	return false
}

func (a *attempt) overMemory(peak int64) {
	a.progress.Usage.Mem = max(a.progress.Usage.Mem, peak)
	var where string
	if a.Parallel {
		where = " (the job's share of " + a.Share.Node + ")"
	}
	a.overLimit(job.StatusOverMem, "mem job total %d kb exceeded limit %d kb%s", a.progress.Usage.Mem>>10, a.Share.Mem>>10, where)
}

// overLimit ends the job with no grace, in which it would only take more.
func (a *attempt) overLimit(status int, format string, args ...any) {
	if a.verdict == nil {
		a.decide(job.OverLimit, status, format, args...)
		a.grace = 0
	}
}

// watchMemory acts before the script can go on without the process that the kernel is about to kill.
func (a *attempt) watchMemory() {
	if a.alarm = a.group.Alarm(); a.alarm == nil {
		return
	}
	go func(alarm *os.File) {
		for count := make([]byte, 8); ; {
			if _, err := alarm.Read(count); err != nil {
				return
			}
			a.call(func() {
				if a.group.Full() && a.verdict == nil {
					a.group.Kill()
					a.overMemory(a.Share.Mem)
				}
			})
		}
	}(a.alarm)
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
