package supervisor

import (
	"cmp"
	"math"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
)

const (
	// pollEvery is for a job with a limit that the kernel does not enforce.
	pollEvery = 250 * time.Millisecond
	// Usage is reported each second at first, then every reportEvery.
	reportEvery = 5 * time.Second
	// helperSlack lets the first node be the one to end a job at its walltime.
	helperSlack = time.Minute
)

// meter is a part's clock and consumption.
type meter struct {
	walltime time.Duration
	// since is when the clock last started, or zero while it stands; before is what it had counted by then.
	since  time.Time
	before time.Duration
	// worked is what the clock showed when a node other than the first got its first task.
	worked *time.Duration

	wantSuspended, suspended bool
	amended                  bool
	began, nextReport        time.Time

	reapedCPU time.Duration
	// fatal is a signal for an overrun that has ended one of the job's processes.
	fatal syscall.Signal
	// oomKills is the host's count when the job started, if it has no cgroup to count its own.
	oomKills int64
	alarm    *cgroup.Alarm
	deaths   *proc.Deaths
}

func (m *meter) elapsed() time.Duration {
	if m.since.IsZero() {
		return m.before
	}
	return m.before + time.Since(m.since)
}

func (m *meter) stopClock() { m.before, m.since = m.elapsed(), time.Time{} }

func (m *meter) startMeter() {
	m.began = time.Now()
	m.since, m.nextReport = m.began, m.began.Add(time.Second)
}

// remaining is the walltime that is left.
func (a *attempt) remaining() time.Duration {
	switch {
	case a.walltime == 0 || a.suspended || a.Rank > 0 && a.worked == nil:
		return forever
	case a.Rank > 0: // in case neither the first node nor the server can say so
		return a.walltime + helperSlack + *a.worked - a.elapsed()
	}
	return a.walltime - a.elapsed()
}

func (a *attempt) untilCheck() time.Duration {
	wait := min(a.remaining(), time.Until(a.nextReport))
	if a.CPUTime > 0 || !a.VMem.IsZero() || a.Share.Mem > 0 && !a.Cgroups.Memory {
		return min(wait, pollEvery)
	}
	return wait
}

// check applies the last amendment, holds the job to its limits, and reports its usage when that is due.
func (a *attempt) check() {
	if a.amended = false; a.verdict != nil {
		return
	}
	if a.suspended != a.wantSuspended {
		a.suspended = a.wantSuspended
		a.freeze(a.suspended)
		if a.stopClock(); !a.suspended {
			a.since = time.Now()
		}
		a.nextReport = time.Now()
	}
	a.measure()
	a.checkKernelLimits()
	used := a.progress.Usage
	switch mem := a.Share.Mem; {
	case mem > 0 && used.Mem > mem && !a.Cgroups.Memory:
		a.overMemory(used.Mem)
	case !a.VMem.IsZero() && used.VMem > a.VMem.Bytes():
		a.overLimit(job.ExitOverMemory, "vmem job total %d kb exceeded limit %d kb", used.VMem>>10, a.VMem.Bytes()>>10)
	case a.CPUTime > 0 && used.CPU > a.CPUTime.Std():
		a.decide(job.OverLimit, job.ExitOverCPUTime, "cput %.0f exceeded limit %d", math.Ceil(used.CPU.Seconds()), int64(a.CPUTime))
	case a.remaining() <= 0:
		a.decide(job.OverLimit, job.ExitOverWalltime, "walltime %d exceeded limit %d", used.Wall/time.Second, a.walltime/time.Second)
	case !time.Now().Before(a.nextReport):
		a.report()
	}
	debug.FreeOSMemory() // a node may have hundreds of supervisors
}

func (a *attempt) report() {
	a.publish()
	age := time.Since(a.began)
	if a.nextReport = time.Now().Add(time.Second); age > 2*reportEvery {
		a.nextReport = time.Now().Add(reportEvery)
	}
}

// measure brings the usage up to date. Memory is the highest seen.
func (a *attempt) measure() {
	now, count := job.Usage{CPU: a.reapedCPU}, 0
	for p := range a.processes {
		if count++; count%128 == 0 {
			runtime.GC() // each reading leaves garbage, and a job may have thousands of processes
		}
		now.CPU += p.CPU
		now.VMem += p.AddressSpace()
		if !a.Cgroups.Memory {
			now.Mem += proc.Mem(p.PID)
		}
	}
	if cpu := a.group.CPU(); cpu > 0 {
		now.CPU = cpu
	}
	if a.Cgroups.Memory {
		now.Mem = a.group.Mem()
	}
	u := &a.progress.Usage
	*u = job.Usage{CPU: max(u.CPU, now.CPU), Wall: a.elapsed(), Mem: max(u.Mem, now.Mem), VMem: max(u.VMem, now.VMem)}
}

// account adds a child that has ended, whose peak may have fallen between two measurements.
func (a *attempt) account(status syscall.WaitStatus, used *syscall.Rusage) {
	if a.progress.Stage != job.Running || a.inHook {
		return
	}
	a.reapedCPU += time.Duration(used.Utime.Nano() + used.Stime.Nano())
	u, peak := &a.progress.Usage, used.Maxrss<<10
	// That counts libraries which others had loaded, and the supervisor, as which the child began.
	if peak > u.Mem {
		peak = a.ownShare(peak)
	}
	u.Mem, u.VMem = max(u.Mem, peak), max(u.VMem, peak)
	for _, s := range []syscall.Signal{syscall.SIGXFSZ, syscall.SIGXCPU} {
		if status.Signal() == s || status.ExitStatus() == 128+int(s) {
			a.fatal, a.amended = s, true
		}
	}
}

// ownShare is how much of a child's peak is known to be the job's.
func (a *attempt) ownShare(peak int64) int64 {
	if a.Cgroups.Memory {
		if ofGroup := a.group.Peak(); ofGroup > 0 {
			return min(peak, ofGroup)
		}
		peak = min(peak, cmp.Or(a.Share.Mem, peak))
	}
	const slack = 1 << 20 // the kernel's counts of resident pages lag
	if peak <= proc.OwnPeak()+slack {
		return 0
	}
	return peak
}
