package capture

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// mostKept bounds what is kept of each stream of a job that has flooded the spool.
const mostKept = 64 << 20

// spoolGuard stops one job's output before it fills the spool's file system.
//
// A job crowds the spool when less than a quarter is free and its output is larger than what is free.
// It may then write a quarter of what is free. That allowance tells the job that is filling the spool
// from a neighbour whose output is merely large. Both rules use the free space of the moment, so any
// number of jobs leave room between them, and their supervisors need not know of each other.
// A nil guard admits everything.
type spoolGuard struct {
	mu       sync.Mutex
	written  int64
	crowding bool
	excess   int64 // written since the job began to crowd the spool
}

// FloodError is the refusal of output that is filling the spool.
type FloodError struct {
	written, free int64
	// Keep is the size to cut the job's files to, or 0 if something else has filled the spool.
	Keep int64
}

func (e *FloodError) Error() string {
	return fmt.Sprintf("output of %d kb is filling the node's spool, which has %d kb left", e.written>>10, e.free>>10)
}

// admit decides whether n more bytes may go into the file.
func (g *spoolGuard) admit(file *os.File, n int) error {
	var fs unix.Statfs_t
	if g == nil || unix.Fstatfs(int(file.Fd()), &fs) != nil {
		return nil
	}
	return g.judge(int64(n), int64(fs.Bavail)*fs.Frsize, int64(fs.Blocks)*fs.Frsize)
}

func (g *spoolGuard) judge(n, free, size int64) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	negligible := min(size/256, 1<<20)
	g.crowding = free < size/4 && g.written+n > free && g.written > negligible
	if !g.crowding {
		g.excess = 0
		return nil
	}
	leastAllowance := min(size/4096, 1<<20)
	if g.excess+n <= max(free/4, leastAllowance) {
		return nil
	}
	flood := &FloodError{written: g.written, free: free}
	if free > g.excess {
		// Whole, the output could not be copied within this file system, and if kept it would hold the spool for weeks.
		flood.Keep = min((g.written+free)/16, mostKept)
	}
	return flood
}

// count adds bytes that have been written.
func (g *spoolGuard) count(n int) {
	if g == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.written += int64(n)
	if g.crowding {
		g.excess += int64(n)
	}
}
