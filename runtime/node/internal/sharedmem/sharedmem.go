// Package sharedmem keeps track of the memory that ending a job may not free: files in a tmpfs, and other shared memory.
// Where no running job's limit covers it, it is stranded, and cannot be promised to a job.
package sharedmem

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
)

const (
	// steps is the parts of a node's memory in which the stranded is counted. Less than one
	// counts as none, so that a job which asks for the whole node still finds it.
	steps = 64
	// fillRate is the bytes a second at which jobs are taken to fill a tmpfs at most.
	fillRate = 8 << 30
	// These bound the time between two readings.
	shortestPause = 5 * time.Millisecond
	longestPause  = time.Second
	// margin is how much sooner the Guard acts, for what a job writes before it is ended.
	margin = 32 << 20
	// trifle is how much a job may add on a node that is overdrawn, as for a few semaphores.
	trifle = 1 << 20
)

// Job is one that holds a share of the node. Limit is 0 if it has asked for no memory.
type Job struct {
	Name  string
	Limit int64
}

// Reading is the node at one moment, in bytes.
type Reading struct {
	// Capacity is what jobs can have between them, and Promised the sum of their limits.
	Capacity, Promised int64
	// Stranded may be too high while it is less than a step.
	Stranded int64
}

func (r Reading) step() int64 { return max(1, r.Capacity/steps) }

// Counted is the stranded memory, rounded up to a step, or 0 if it is less than one.
func (r Reading) Counted() int64 {
	if r.Stranded < r.step() {
		return 0
	}
	return min(r.Capacity, (r.Stranded/r.step()+1)*r.step())
}

// Overdrawn reports whether stranded memory has reached what is promised to jobs.
func (r Reading) Overdrawn() bool {
	return r.Promised > 0 && r.Counted() > 0 && r.Promised > r.Capacity-r.Counted()
}

// Pause is how long the next reading can wait.
func (r Reading) Pause() time.Duration {
	allowed := max(r.step(), r.Capacity-r.Promised-margin-r.step())
	room := max(allowed-r.Stranded, r.step()/4)
	pause := time.Duration(float64(room) / fillRate * float64(time.Second))
	return min(max(pause, shortestPause), longestPause)
}

// Tight reports whether a job could use up the room before a Guard at rest looks again.
func (r Reading) Tight() bool { return r.Promised > 0 && r.Pause() < longestPause }

// Meter takes readings. Any goroutine may use it.
type Meter struct {
	mu       sync.Mutex
	capacity int64
	renewed  time.Time
	// host, if set, stands in for the kernel.
	host func() (total, shared int64)
}

func (m *Meter) hostMemory() (total, shared int64) {
	if m.host != nil {
		return m.host()
	}
	var host unix.Sysinfo_t
	_ = unix.Sysinfo(&host) // it fails only for a bad address
	return int64(host.Totalram) * int64(host.Unit), int64(host.Sharedram) * int64(host.Unit)
}

// Read is zero where cgroups do not count memory.
func (m *Meter) Read(tree cgroup.Tree, jobs []Job) Reading {
	if !tree.Memory {
		return Reading{}
	}
	total, shared := m.hostMemory()
	r := Reading{Capacity: m.capacityOf(tree, total), Stranded: shared}
	for _, j := range jobs {
		r.Promised += j.Limit
	}
	if r.Counted() == 0 { // the whole host has too little for it to be worth asking the cgroups
		return r
	}
	before := tree.Base.SharedMem()
	var covered int64
	for _, j := range jobs {
		if j.Limit > 0 {
			covered += tree.Group(j.Name).SharedMem()
		}
	}
	// Twice, so that what a job with a limit makes or frees meanwhile does not seem stranded.
	r.Stranded = max(0, min(before, tree.Base.SharedMem())-covered)
	return r
}

func (m *Meter) capacityOf(tree cgroup.Tree, physical int64) int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.renewed) > longestPause {
		m.capacity = min(physical, tree.Base.Ceiling())
		m.renewed = time.Now()
	}
	return m.capacity
}
