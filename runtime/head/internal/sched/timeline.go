package sched

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// timeline is every node's future: its running jobs, the reservations, and what one pass has planned.
type timeline struct {
	cluster      *Cluster
	policy       *Policy
	now          Time
	reservations []*Reservation

	claims        map[int][]claim
	claimed       nodeSet // the keys of claims
	promised      nodeSet // nodes with a claim that begins later; nil if there are none
	open          nodeSet
	idle          int
	privateClaims bool // some claim shares with its own user only
	// effort counts the nodes looked at.
	effort int
	// gone is the runs to leave out, while preemption weighs its victims.
	gone map[*Run]bool
	// ignoreClosures takes the nodes that reboot or sleep for open.
	ignoreClosures bool
	// unneeded is the end of its walltime that the job in hand will probably not use, while it backfills.
	unneeded Time
}

// claim is room that the pass has given to a job.
type claim struct {
	Span
	load
	id       job.ID
	request  *Request
	reserved bool // the job has not started
	// tolerance is how far the unneeded end of a walltime may reach into it.
	tolerance Time
	// beside is, for a start at Unknown, what the endless jobs hold for which it does not wait.
	beside load
}

func newTimeline(now Time, c *Cluster, reservations []*Reservation) timeline {
	return timeline{cluster: c, policy: c.policy, now: now, reservations: reservations, open: c.open, idle: c.idle}
}

func (t *timeline) claim(id job.ID, r *Request, from Time, portions []portion, reserved bool) {
	t.claimTolerating(id, r, from, portions, reserved, 0)
}

func (t *timeline) claimTolerating(id job.ID, r *Request, from Time, portions []portion, reserved bool, tolerance Time) {
	if t.claims == nil {
		t.claims, t.claimed, t.open = map[int][]claim{}, t.policy.setOf(), slices.Clone(t.open)
	}
	t.privateClaims = t.privateClaims || r.access == singleUser
	span := Span{from, from + r.Walltime}
	if from == t.now {
		span.To = min(span.To, Unknown)
	} else if t.promised == nil {
		t.promised = t.policy.setOf()
	}
	for _, p := range portions {
		before := t.idleOn(p.node)
		c := claim{Span: span, load: t.cluster.taken(r, p), id: id, request: r, reserved: reserved, tolerance: tolerance}
		if from == Unknown {
			c.beside = t.youngestThatFit(p.node, c.load)
		} else if span.To == Unknown && t.promised != nil {
			t.noteEndless(p.node, c.load)
		}
		t.claims[p.node] = append(t.claims[p.node], c)
		t.claimed.put(p.node, true)
		if from > t.now {
			t.promised.put(p.node, true)
			continue
		}
		after := t.idleOn(p.node)
		t.open.put(p.node, after > 0)
		t.idle -= before - after
	}
}

func (t *timeline) claimsOn(node int) []claim {
	if t.claims == nil || !t.claimed.has(node) {
		return nil
	}
	return t.claims[node]
}

// idleOn is a node's processors that are free now.
func (t *timeline) idleOn(node int) int {
	idle := t.cluster.nodes[node].idle()
	for _, c := range t.claimsOn(node) {
		if c.From == t.now {
			idle -= c.procs
		}
	}
	return max(0, idle)
}

// window is a job's stay from some start, with the reservations that shut it out meanwhile.
// It is the supply for that stay.
type window struct {
	timeline *timeline
	*Request
	Span
	closed []*Reservation
	// anyUser says that the request stands for the jobs of several users, so that nobody is surely a stranger.
	anyUser bool
}

func (t *timeline) window(r *Request, from Time) window {
	w := window{timeline: t, Request: r, Span: Span{from, from + r.Walltime}}
	for _, res := range t.reservations {
		if _, shut := res.shutsOut(r, w.Span); shut {
			w.closed = append(w.closed, res)
		}
	}
	return w
}

// reaches reports whether a claim begins during the stay, and too early to be overrun.
func (w *window) reaches(c *claim) bool {
	return c.From > w.From && c.From < w.To-min(c.tolerance, w.timeline.unneeded)
}

// room is what a node has for the job throughout the window.
func (w *window) room(node int) room {
	t := w.timeline
	t.effort++
	if t.closedDuring(node, w.Span) {
		return room{}
	}
	n, claims := t.cluster.nodes[node], t.claimsOn(node)
	least := t.roomAt(node, w, w.From)
	for i := range claims {
		if w.reaches(&claims[i]) {
			least = least.least(t.roomAt(node, w, claims[i].From).minus(t.heldBeside(&claims[i]).room))
		}
	}
	for _, res := range w.closed {
		if !res.nodes.has(node) {
			continue
		}
		if res.Procs == 0 {
			return room{}
		}
		span, _ := res.shutsOut(w.Request, w.Span)
		least = least.least(t.roomAt(node, w, max(span.From, w.From)))
	}
	if node < t.policy.hosts && (w.access == singleJob && least.procs < n.Procs || !w.anyUser && t.strangers(node, w)) {
		return room{}
	}
	return least
}

// amount is what a node has of a named resource throughout the window.
func (w *window) amount(node int, name string) int64 {
	t := w.timeline
	least, claims := t.amountAt(node, name, w.From), t.claimsOn(node)
	for i := range claims {
		if w.reaches(&claims[i]) {
			least = min(least, t.amountAt(node, name, claims[i].From)-t.heldBeside(&claims[i]).named.Get(name))
		}
	}
	if name == resource.GPUs {
		if mix := t.policy.mixedGPUs[node]; mix != nil {
			least = min(least, mix.freeIn(w, node))
		}
	}
	return least
}

func (t *timeline) amountAt(node int, name string, at Time) int64 {
	n := t.cluster.nodes[node]
	free := n.named.Get(name) - n.held(t.tenantTime(at)).named.Get(name)
	if t.gone != nil {
		for _, tenant := range t.tenantsAt(node, at) {
			free += t.freedBy(tenant).named.Get(name)
		}
	}
	claims := t.claimsOn(node)
	for i := range claims {
		if claims[i].has(at) {
			free -= claims[i].named.Get(name)
		}
	}
	return free
}

// tenantTime is at as a node counts it. A job that is past its end is still there now, and gone a moment later.
func (t *timeline) tenantTime(at Time) Time {
	if at == t.now {
		return 0
	}
	return at
}

func (t *timeline) tenantsAt(node int, at Time) []tenant {
	n := t.cluster.nodes[node]
	return n.tenants[:n.staying(t.tenantTime(at))]
}

func (t *timeline) roomAt(node int, w *window, at Time) room {
	n := t.cluster.nodes[node]
	free := n.usable().minus(n.held(t.tenantTime(at)).room)
	if t.gone != nil {
		for _, tenant := range t.tenantsAt(node, at) {
			free = free.plus(t.freedBy(tenant).room)
		}
	}
	claims := t.claimsOn(node)
	for i := range claims {
		if claims[i].has(at) {
			free = free.minus(claims[i].room)
		}
	}
	for _, res := range w.closed {
		if span, shut := res.shutsOut(w.Request, w.Span); shut && at >= span.From && res.nodes.has(node) {
			free.procs -= t.unused(res, node, at)
		}
	}
	return free
}

// freedBy is what a tenant gives up if it is among the victims.
func (t *timeline) freedBy(tenant tenant) load {
	switch {
	case !t.gone[tenant.run]:
		return load{}
	case tenant.run.Stopping || !tenant.run.suspends():
		return tenant.load
	}
	return load{room: room{procs: tenant.procs}}
}

// unused is the processors that a reservation keeps on a node beyond those that its own jobs hold.
func (t *timeline) unused(res *Reservation, node int, at Time) int {
	procs := res.Procs
	for _, tenant := range t.tenantsAt(node, at) {
		if !t.gone[tenant.run] && res.admits(tenant.run.Request) {
			procs -= tenant.procs
		}
	}
	for _, c := range t.claimsOn(node) {
		if c.has(at) && res.admits(c.request) {
			procs -= c.procs
		}
	}
	return max(0, procs)
}

// strangers reports whether the job would meet another user's, where one of the two forbids it.
func (t *timeline) strangers(node int, w *window) bool {
	clash := func(o *Request) bool {
		return (o.access == singleUser || w.access == singleUser) && o.Credentials[User] != w.Credentials[User]
	}
	if w.access == singleUser || t.cluster.nodes[node].private > 0 {
		for _, tenant := range t.tenantsAt(node, w.From) {
			if !t.gone[tenant.run] && tenant.run.Suspended == 0 && clash(tenant.run.Request) {
				return true
			}
		}
	}
	claims := t.claimsOn(node)
	for i := range claims {
		if clash(claims[i].request) && claims[i].overlaps(w.Span) {
			return true
		}
	}
	return false
}
