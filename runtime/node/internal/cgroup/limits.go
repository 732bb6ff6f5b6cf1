package cgroup

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
)

// leastMem is what it takes to start a process at all. Under a lower limit the
// kernel would run out while the child still shares its parent's memory.
const leastMem = 2 << 20

// Limits is what a group is held to. A zero field is no limit.
type Limits struct {
	Mem  int64
	CPUs []int
	Deny []Device
}

func (g Group) limit(l Limits) (err error) {
	if l.Mem > 0 {
		err = g.limitMem(strconv.FormatInt(max(l.Mem, leastMem), 10))
	}
	if l.Mem == 0 && g.Unified != "" {
		_ = write(g.Unified, "memory.oom.group", "1") // absent without the controller
	}
	if l.CPUs != nil {
		err = errors.Join(err, g.Pin(l.CPUs))
	}
	if l.Deny != nil {
		err = errors.Join(err, g.deny(l.Deny))
	}
	return err
}

func (g Group) limitMem(bytes string) error {
	if g.Unified != "" {
		_ = write(g.Unified, "memory.swap.max", "0") // absent from a kernel without swap
		return errors.Join(write(g.Unified, "memory.max", bytes), write(g.Unified, "memory.oom.group", "1"))
	}
	dir := g.Legacy["memory"]
	if err := write(dir, "memory.limit_in_bytes", bytes); err != nil {
		return err
	}
	if write(dir, "memory.memsw.limit_in_bytes", bytes) != nil { // the kernel does not count swap
		return write(dir, "memory.swappiness", "0")
	}
	return nil
}

// CPUs lists the processors that the tree may use.
func (t Tree) CPUs() []int {
	text := append(read(t.Base.Unified, "cpuset.cpus.effective"), read(t.Base.Legacy["cpuset"], "cpuset.effective_cpus")...)
	set, _ := idset.Parse(strings.TrimSpace(string(text))) // empty without the controller
	return slices.Collect(set.All())
}

// Pin keeps the processes on the given processors.
func (g Group) Pin(cpus []int) error {
	list := idset.Of(cpus...).String()
	if g.Unified != "" {
		return write(g.Unified, "cpuset.cpus", list)
	}
	dir := g.Legacy["cpuset"]
	return errors.Join(write(dir, "cpuset.mems", string(read(filepath.Dir(dir), "cpuset.mems"))), write(dir, "cpuset.cpus", list))
}

// CPU is the processor time of all the processes that have ever been in the group.
func (g Group) CPU() time.Duration {
	if g.Unified != "" {
		return time.Duration(proc.Field(read(g.Unified, "cpu.stat"), "usage_usec")) * time.Microsecond
	}
	return time.Duration(number(g.Legacy["cpuacct"], "cpuacct.usage"))
}

// Mem is the bytes in use now, not counting files that are merely cached.
func (g Group) Mem() int64 {
	if g.Unified != "" {
		stat := read(g.Unified, "memory.stat")
		return proc.Field(stat, "anon") + max(proc.Field(stat, "shmem"), proc.Field(stat, "file_mapped"))
	}
	stat := read(g.Legacy["memory"], "memory.stat")
	return proc.Field(stat, "rss") + max(proc.Field(stat, "shmem"), proc.Field(stat, "mapped_file"))
}

// Peak is the most that the group has had, cached files included, or 0 under version 2 before Linux 5.19.
func (g Group) Peak() int64 {
	return number(g.Unified, "memory.peak") + number(g.Legacy["memory"], "memory.max_usage_in_bytes")
}

// OutOfMemory reports whether the kernel has killed a process because of the group's own limit.
func (g Group) OutOfMemory() bool {
	if g.Unified != "" {
		events := read(g.Unified, "memory.events")
		return proc.Field(events, "oom") > 0 && proc.Field(events, "oom_kill") > 0
	}
	return g.OOMKills() > 0 && g.full()
}

// OOMKills counts the group's processes that the kernel has killed for lack of memory, the group's or the machine's.
func (g Group) OOMKills() int64 {
	if g.Unified != "" {
		return proc.Field(read(g.Unified, "memory.events"), "oom_kill")
	}
	return proc.Field(read(g.Legacy["memory"], "memory.oom_control"), "oom_kill")
}

// full reports whether a version 1 group has reached its limit, rather than the machine its own.
func (g Group) full() bool {
	return g.Peak() >= number(g.Legacy["memory"], "memory.limit_in_bytes")/16*15
}
