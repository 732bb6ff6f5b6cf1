package supervisor

import (
	"cmp"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
)

// clock counts walltime, and stands still during a suspension.
type clock struct {
	// since is when it last started, or zero while it stands; before is what it had counted by then.
	since  time.Time
	before time.Duration
}

func (c *clock) start() { c.since = time.Now() }

func (c *clock) stop() {
	c.before = c.elapsed()
	c.since = time.Time{}
}

func (c *clock) elapsed() time.Duration {
	if c.since.IsZero() {
		return c.before
	}
	return c.before + time.Since(c.since)
}

// meter measures what a part consumes.
type meter struct {
	clock
	// usage is kept up to date. Its memory is the highest seen.
	usage     *job.Usage
	processes *processSet
	// cgroupMemory says that the cgroup counts memory. memLimit is then its limit, or 0.
	cgroupMemory bool
	memLimit     int64
	reapedCPU    time.Duration
	readings     readings
}

func (m *meter) measure() {
	now := job.Usage{CPU: m.reapedCPU}
	for _, p := range m.processes.sample() {
		now.CPU += p.CPU
		now.VMem += p.AddressSpace()
		if !m.cgroupMemory {
			now.Mem += proc.Mem(p.PID)
		}
	}
	if cpu := m.processes.group.CPU(); cpu > 0 {
		now.CPU = cpu
	}
	if m.cgroupMemory {
		now.Mem = m.processes.group.Mem()
	}
	m.readings.sawMem(now.Mem)
	m.usage.Wall = m.elapsed()
	m.usage.CPU = max(m.usage.CPU, now.CPU)
	m.usage.Mem = max(m.usage.Mem, now.Mem)
	m.usage.VMem = max(m.usage.VMem, now.VMem)
}

// addReaped adds a child that has ended, whose peak may have fallen between two measurements.
func (m *meter) addReaped(used *syscall.Rusage) {
	m.reapedCPU += time.Duration(used.Utime.Nano() + used.Stime.Nano())
	peak := used.Maxrss << 10
	if peak > m.usage.Mem {
		peak = m.jobShare(peak)
	}
	m.usage.Mem = max(m.usage.Mem, peak)
	m.usage.VMem = max(m.usage.VMem, peak)
}

// jobShare is how much of a child's peak is known to be the job's. The kernel also
// counts libraries which others had loaded, and the supervisor, as which the child began.
func (m *meter) jobShare(peak int64) int64 {
	if m.cgroupMemory {
		if ofGroup := m.processes.group.Peak(); ofGroup > 0 {
			return min(peak, ofGroup)
		}
		peak = min(peak, cmp.Or(m.memLimit, peak))
	}
	const margin = 1 << 20 // the kernel's counts of resident pages lag
	if peak <= proc.OwnPeak()+margin {
		return 0
	}
	return peak
}
