package sharedmem

import (
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
)

// firstLook is late enough to cost the shortest jobs nothing.
const firstLook = 10 * time.Millisecond

// Guard watches one job that has no limit, from its supervisor. It learns what the other jobs
// have been promised from their cgroups, and so needs no mom. A nil Guard does nothing.
type Guard struct {
	tree   cgroup.Tree
	own    cgroup.Group
	meter  Meter
	growth growth
	// limits is those of the jobs at the last look.
	limits map[string]limit
	// last is nil if the next look must not be skipped.
	last *lastLook

	mu sync.Mutex
	// timer is nil once the guard has stopped.
	timer *time.Timer
}

type lastLook struct {
	hostShared int64
	pause      time.Duration
}

// limit is what a group showed. None may be shown by one that has only just been made, so that is read again.
type limit struct {
	bytes int64
	since time.Time
	final bool
}

func newGuard(tree cgroup.Tree, own cgroup.Group) *Guard {
	return &Guard{tree: tree, own: own, growth: growth{overdrawn: true}} // the job begins with nothing
}

// StartGuard calls end, once and from another goroutine, if the job goes on taking shared memory on an overdrawn node.
func StartGuard(tree cgroup.Tree, own cgroup.Group, end func()) *Guard {
	g := newGuard(tree, own)
	g.start(firstLook, end)
	return g
}

// StartGuardAtRest is StartGuard for a caller who knows that no job has a limit yet. That spares the first look, which reads every job's cgroup.
func StartGuardAtRest(tree cgroup.Tree, own cgroup.Group, end func()) *Guard {
	g := &Guard{tree: tree, own: own}
	g.start(longestPause, end)
	return g
}

func (g *Guard) start(after time.Duration, end func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.timer = time.AfterFunc(after, func() {
		if g.tick() {
			end()
		}
	})
}

// Wake has the guard look now.
func (g *Guard) Wake() {
	if g == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.last = nil
	if g.timer != nil {
		g.timer.Reset(0)
	}
}

// Stop ends the watch.
func (g *Guard) Stop() {
	if g == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.timer != nil {
		g.timer.Stop()
		g.timer = nil
	}
}

func (g *Guard) tick() (offends bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.timer == nil {
		return false
	}
	offends, pause := g.lookIfChanged()
	if offends {
		g.timer = nil
	} else {
		g.timer.Reset(pause)
	}
	return offends
}

// lookIfChanged spares a wide node from having each job list all the others while nobody takes shared memory.
func (g *Guard) lookIfChanged() (offends bool, pause time.Duration) {
	_, shared := g.meter.hostMemory()
	if g.last != nil && max(shared-g.last.hostShared, g.last.hostShared-shared) < trifle {
		return false, g.last.pause
	}
	offends, pause = g.look()
	g.last = &lastLook{shared, pause}
	return offends, pause
}

func (g *Guard) look() (offends bool, pause time.Duration) {
	limited := g.limitedJobs()
	if len(limited) == 0 {
		g.growth = growth{}
		return false, longestPause
	}
	r := g.meter.Read(g.tree, limited)
	return g.growth.offends(r, g.own.SharedMem), r.Pause()
}

func (g *Guard) limitedJobs() []Job {
	names := g.tree.Names()
	limits := make(map[string]limit, len(names))
	var jobs []Job
	for _, name := range names {
		l, known := g.limits[name]
		if !known {
			l.since = time.Now()
		}
		if !l.final {
			old := time.Since(l.since) > longestPause
			l.bytes = g.tree.Group(name).MemLimit()
			l.final = l.bytes > 0 || old
		}
		limits[name] = l
		if l.bytes > 0 {
			jobs = append(jobs, Job{Name: name, Limit: l.bytes})
		}
	}
	g.limits = limits
	return jobs
}

// growth follows a job's shared memory while the node is overdrawn. Ending a job that merely holds some would free nothing.
type growth struct {
	overdrawn bool
	// held is what the job had when the node was first seen so.
	held int64
}

func (g *growth) offends(r Reading, shared func() int64) bool {
	r.Promised += margin
	if !r.Overdrawn() {
		*g = growth{}
		return false
	}
	if !g.overdrawn {
		*g = growth{overdrawn: true, held: shared()}
		return false
	}
	return shared() > g.held+trifle
}
