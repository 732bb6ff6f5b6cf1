package sched

import (
	"slices"
	"sort"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Node is a node's size and health. Procs and Mem are zero while they are unknown.
type Node struct {
	Procs int
	Mem   int64
	Up    bool // and not offline
	// WithheldMem is the part of Mem that no job holds, and that is not free either.
	WithheldMem int64
	Closure     Closure
	// Outdated marks a node whose mom is of an earlier release.
	Outdated bool
	// Woken marks, in a cluster that is played forward, a node that is really asleep.
	Woken bool
}

// Share is what a job holds on one node.
type Share struct {
	Node  string
	Procs int
	Mem   int64
	Named resource.Amounts
	// Layout is that of the whole job, on its first share, if it asked for tasks.
	Layout *job.Layout
}

// Run is a job that holds resources. It never changes once started.
type Run struct {
	ID job.ID
	*Request
	Shares []Share
	// Started is moved on by suspensions, so that the job has worked ever since.
	Started Time
	// Suspended is since when its processors are free, though not its memory or named resources.
	// Yielded says that it was preempted, so that the scheduler will resume it.
	Suspended Time
	Yielded   bool
	// Stopping says that it is on its way out, and StopBy is the end of its grace time if it has one.
	Stopping bool
	StopBy   Time
}

// end is when the run is expected to be over.
func (r *Run) end() Time {
	switch {
	case r.Stopping:
		return r.StopBy
	case r.Suspended != 0 || r.Walltime == Unknown:
		return Unknown
	}
	return r.Started + r.Walltime
}

// worked is for how long it has run.
func (r *Run) worked(now Time) Time {
	if r.Suspended != 0 {
		now = r.Suspended
	}
	return max(0, now-r.Started)
}

type node struct {
	Node
	named   resource.Amounts // as declared
	tenants []tenant         // latest end first
	private int              // tenants that share with their own user only
	owner   *int
}

type tenant struct {
	run *Run
	end Time
	load
	holding load // what it counts for in its user's share
	spare   int  // the processors of a whole node that it did not ask for, as the node was at its start
	sum     load // with the tenants before it: what is held until just before its end
}

func (n *node) size() room {
	if n.Mem == 0 {
		return room{n.Procs, anyMem}
	}
	return room{n.Procs, n.Mem}
}

// usable is what running and planned jobs can have between them.
func (n *node) usable() room { return n.size().minus(room{mem: n.WithheldMem}) }

// staying is the number of tenants that end after t. At 0 it is all of them.
func (n *node) staying(t Time) int {
	if t == 0 {
		return len(n.tenants)
	}
	return sort.Search(len(n.tenants), func(i int) bool { return n.tenants[i].end <= t })
}

func (n *node) held(t Time) load {
	if k := n.staying(t); k > 0 {
		return n.tenants[k-1].sum
	}
	return load{}
}

func (n *node) idle() int {
	if !n.Up || n.Closure.Kind > Draining {
		return 0
	}
	return max(0, n.Procs-n.held(0).procs)
}

func (n *node) resum(from int) {
	for i := from; i < len(n.tenants); i++ {
		t := &n.tenants[i]
		t.sum = t.load
		if i > 0 {
			t.sum = t.sum.plus(n.tenants[i-1].sum)
		}
	}
}

// taken is what a job keeps from others by holding a portion.
func (c *Cluster) taken(r *Request, p portion) load {
	if r.access == singleJob && p.node < c.policy.hosts {
		p.procs = anyProcs
	}
	return p.load
}

// portions are a run's shares of nodes that are still declared, and its licences.
func (c *Cluster) portions(r *Run) []portion {
	portions := make([]portion, 0, len(r.Shares))
	for _, s := range r.Shares {
		if i, declared := c.policy.index[s.Node]; declared {
			portions = append(portions, portion{node: i, load: load{room{s.Procs, s.Mem}, s.Named}})
		}
	}
	for i := range r.chunks {
		if ch := &r.chunks[i]; ch.isLicence() {
			portions = append(portions, portion{node: c.policy.gresIndex[ch.Needs[0]], load: ch.piece()})
		}
	}
	return portions
}

// Start records a run.
func (c *Cluster) Start(r *Run) {
	c.ownSums()
	c.runs.ReplaceOrInsert(r)
	if r.Yielded {
		c.yielded.ReplaceOrInsert(r)
	}
	spare := 0
	for _, p := range c.portions(r) {
		t := tenant{run: r, end: r.end(), load: c.taken(r.Request, p), holding: c.holding(r.Request, p)}
		t.spare = c.spareProcs(r.Request, p.node, p.procs)
		spare += t.spare
		if r.Suspended != 0 {
			t.procs, t.holding.procs = 0, 0
		}
		c.addHeld(r.Request, t.holding)
		c.change(p.node, func(n *node) {
			at := n.staying(t.end)
			n.tenants = slices.Insert(n.tenants, at, t)
			n.resum(at)
			n.private += int(count(r.access == singleUser))
		})
	}
	c.running.add(r.rules, r.amounts(len(r.Shares)).withSpare(r.Request, spare), 1)
}

// End forgets a run.
func (c *Cluster) End(r *Run) {
	c.ownSums()
	c.runs.Delete(r)
	c.yielded.Delete(r)
	spare := 0
	for _, p := range c.portions(r) {
		c.change(p.node, func(n *node) {
			at := slices.IndexFunc(n.tenants, func(t tenant) bool { return t.run == r })
			c.addHeld(r.Request, n.tenants[at].holding.times(-1))
			spare += n.tenants[at].spare
			n.tenants = slices.Delete(n.tenants, at, at+1)
			n.resum(at)
			n.private -= int(count(r.access == singleUser))
		})
	}
	c.running.add(r.rules, r.amounts(len(r.Shares)).withSpare(r.Request, spare), -1)
}
