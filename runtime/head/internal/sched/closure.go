package sched

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// ClosureKind is why a node that counts as up is closed to jobs for a while.
type ClosureKind int8

// The kinds.
const (
	Open      ClosureKind = iota
	Draining              // it is rebooted when its jobs have ended, and takes those that end sooner
	Rebooting             // until Back
	Waking                // until Back
	Asleep                // it could be back after the time to wake
)

// Closure is a time that no job on a node may overlap. Jobs are planned around it.
type Closure struct {
	Kind ClosureKind
	Back Time
}

// RebootTime is how long a reboot is expected to take.
const RebootTime Time = 300

func (p *Policy) wakeTime() Time {
	if p.Power == nil {
		return 1
	}
	return Time(p.Power.WakeTime)
}

// closedSpan is the closure of a node that has one, as seen now. A node that is overdue is expected at any moment.
func (c *Cluster) closedSpan(node int, now Time) Span {
	n := c.nodes[node]
	switch n.Closure.Kind {
	case Asleep:
		return Span{0, now + c.policy.wakeTime()}
	case Draining:
		span := Span{0, max(now, n.lastEnd()) + RebootTime}
		if known := n.staying(Unknown - 1); known < len(n.tenants) {
			span.From = n.tenants[known].end
		}
		return span
	}
	return Span{0, max(n.Closure.Back, now+1)}
}

func (n *node) lastEnd() Time {
	if len(n.tenants) == 0 {
		return 0
	}
	return n.tenants[0].end
}

// BusyUntil is when the jobs on a node are expected to have ended, and whether there are any.
func (c *Cluster) BusyUntil(name string) (Time, bool) {
	i, declared := c.policy.index[name]
	if !declared {
		return 0, false
	}
	return c.nodes[i].lastEnd(), len(c.nodes[i].tenants) > 0
}

func (t *timeline) closedDuring(node int, stay Span) bool {
	return t.cluster.nodes[node].Closure.Kind != Open && !t.ignoreClosures && t.cluster.closedSpan(node, t.now).overlaps(stay)
}

// reopenings is when each closed node has room again.
func (t *timeline) reopenings() (changes []change) {
	for node := range t.cluster.closed.all() {
		changes = append(changes, change{t.cluster.closedSpan(node, t.now).To, node})
	}
	return changes
}

// dormant reports whether a job on the node would be the one that has it woken.
func (n *node) dormant() bool { return (n.Woken || n.Closure.Kind == Asleep) && len(n.tenants) == 0 }

// placeSparing takes the nodes that are on first, then those that are to be woken anyway, and only then others.
func (t *timeline) placeSparing(w *window, nodes nodeSet, order func(a, b int) int) []portion {
	dormant := t.cluster.dormant
	if t.policy.Power == nil || !nodes.meets(dormant) {
		return t.placeBy(w, nodes, order)
	}
	on := nodes.without(dormant)
	portions := t.placeBy(w, on, order)
	if portions == nil && t.claimed != nil {
		portions = t.placeBy(w, on.or(nodes.and(t.claimed)), order)
	}
	if portions != nil {
		return portions
	}
	if len(w.chunks) == 1 && w.chunks[0].Count == 1 { // it can use none of those, which spares a look at every node
		return t.placeBy(w, nodes, order)
	}
	wakes := func(node int) int { return int(count(dormant.has(node) && t.claimsOn(node) == nil)) }
	return t.placeBy(w, nodes, func(a, b int) int {
		if more := wakes(a) - wakes(b); more != 0 || order == nil {
			return more
		}
		return order(a, b)
	})
}

func (s nodeSet) meets(o nodeSet) bool {
	for range s.among(o) {
		return true
	}
	return false
}

func (s nodeSet) without(o nodeSet) nodeSet {
	rest := slices.Clone(s)
	for i := range rest {
		rest[i] &^= o[i]
	}
	return rest
}

// whyClosed is whyNoRoom for a cluster with closed nodes. They are the reason only if the job would otherwise start.
func (p *Plan) whyClosed(r *Request, full *timeline, nodes nodeSet) job.Reason {
	open := *full
	open.ignoreClosures = true
	why := job.Reason{Rule: job.RuleReboot}
	var back Time
	closed := open.policy.setOf()
	for _, part := range open.place(r, open.now, nodes) {
		if !full.closedDuring(part.node, Span{full.now, full.now + r.Walltime}) {
			continue
		}
		closed.put(part.node, true)
		back = max(back, open.cluster.closedSpan(part.node, open.now).To)
		if open.cluster.nodes[part.node].Closure.Kind >= Waking {
			why.Rule = job.RuleAsleep
		}
	}
	if back == 0 || full.place(r, full.now, nodes) != nil {
		return p.whyNoRoom(r, &open, nodes)
	}
	why.Until = open.policy.Date(back)
	return open.policy.withNodes(why, closed)
}

// dateClosures gives each closure of a cluster that is to be played forward a fixed end, as if every sleeping node were woken now.
func (c *Cluster) dateClosures(now Time) {
	for _, i := range slices.Collect(c.closed.all()) {
		back := c.closedSpan(i, now).To
		c.change(i, func(n *node) {
			n.Woken = n.Closure.Kind == Asleep
			n.Closure = Closure{Waking, back}
		})
	}
}

// nextReopening is when the first of the dated closures ends, or Never.
func (c *Cluster) nextReopening() Time {
	first := Never
	for i := range c.closed.all() {
		first = min(first, c.nodes[i].Closure.Back)
	}
	return first
}

// reopen ends the dated closures that are over.
func (c *Cluster) reopen(now Time) {
	for _, i := range slices.Collect(c.closed.all()) {
		if c.nodes[i].Closure.Back <= now {
			c.change(i, func(n *node) { n.Closure = Closure{} })
		}
	}
}
