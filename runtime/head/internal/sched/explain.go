package sched

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// namedNodes is how many of the nodes in the way a reason names.
const namedNodes = 4

// Why is the reason that a job of the cluster waits under a forecast. It is worked
// out on demand, once for each cohort, and is not for concurrent use.
func (p *Plan) Why(j *Job) job.Reason {
	s := p.pass
	switch {
	case j.Flaw != nil:
		return job.Reason{Rule: job.RuleImpossible, Detail: j.Flaw.Error()}
	case j.stopped:
		return j.whyStopped()
	}
	if b := s.Cluster.overEligible(j.Request); b.rule != nil && (!j.Admitted || s.Cluster.parked.jobs.Has(j)) {
		return b.reason()
	}
	if s.Paused != "" {
		return job.Reason{Rule: job.RulePaused, Detail: s.Paused}
	}
	if s.served[j.ID] > 0 {
		return p.whyServed(j)
	}
	return p.reasons.get(j.key, func() job.Reason {
		if why := s.whyBarred(j.Request); why.Rule != "" {
			return why
		}
		return p.whyNoRoom(j.Request, &s.timeline, s.Cluster.up)
	})
}

func (r *Request) whyStopped() job.Reason {
	return job.Reason{Rule: job.RuleQueueStopped, Subject: Subject{Queue, r.Credentials[Queue]}.String()}
}

// Booking is a job's reserved start, if it has one.
func (p *Plan) Booking(id job.ID) (Booking, bool) {
	if i := p.booked(id); i >= 0 {
		return p.Reserved[i], true
	}
	return Booking{}, false
}

func (p *Plan) booked(id job.ID) int {
	return slices.IndexFunc(p.Reserved, func(b Booking) bool { return b.Job.ID == id })
}

func (p *Plan) whyServed(j *Job) job.Reason {
	s, i := p.pass, p.booked(j.ID)
	if i < 0 {
		return job.Reason{Rule: job.RuleStarting}
	}
	if p.Reserved[i].Start == s.now {
		return s.whyPreempting(p.Reserved[i])
	}
	before := p.replay(s.reservations, p.Reserved[:i])
	return p.whyNoRoom(j.Request, &before, s.Cluster.up)
}

// replay is the timeline with the plan's starts, and only some of what else it had.
func (p *Plan) replay(reservations []*Reservation, bookings []Booking) timeline {
	t := newTimeline(p.pass.now, p.pass.Cluster, reservations)
	for _, start := range p.Starts {
		t.claim(start.Job.ID, start.Job.Request, t.now, start.portions, false)
	}
	for _, b := range bookings {
		t.claim(b.Job.ID, b.Job.Request, b.Start, b.portions, true)
	}
	return t
}

// withStartsAlone is the timeline without reservations, bookings and closures. Nothing may be claimed on it.
func (p *Plan) withStartsAlone() *timeline {
	if p.bare == nil {
		p.bare = new(p.replay(nil, nil))
		p.bare.ignoreClosures = true
	}
	return p.bare
}

// whyBarred is a reason that has nothing to do with how busy the nodes are, or has no rule.
func (s *pass) whyBarred(r *Request) job.Reason {
	if r.Flaw != nil {
		return job.Reason{Rule: job.RuleImpossible, Detail: r.Flaw.Error()}
	}
	unfit := s.unfit.get(r.fit, func() job.Reason { return s.whyUnfit(r) })
	if unfit.Rule == job.RuleImpossible {
		return unfit
	}
	if err := s.forbidden(s.now, r); err != nil {
		return job.Reason{Rule: job.RuleImpossible, Detail: err.Error()}
	}
	if b := s.overLimit(r); b.rule != nil {
		why := b.reason()
		if b.kind == job.RuleBudget {
			why.Until = s.policy.Date(s.policy.Period(b.rule.budget, s.now).To)
		}
		return why
	}
	if why, capped := s.overCap(r); capped {
		return why
	}
	return unfit
}

// whyUnfit has no rule if the nodes that are up would take the job, were they empty.
func (s *pass) whyUnfit(r *Request) job.Reason {
	if s.TooLarge(r) {
		return job.Reason{Rule: job.RuleImpossible, Detail: s.Cluster.misfit(r).Error()}
	}
	if s.Cluster.fitsEmpty(r, s.Cluster.up) {
		return s.whyOutdated(r)
	}
	down := s.suitable(r)
	for n := range s.Cluster.up.all() {
		down.put(n, false)
	}
	return s.policy.withNodes(job.Reason{Rule: job.RuleNodesDown}, down)
}

// suitable is the hosts that could take some piece of the job.
func (t *timeline) suitable(r *Request) nodeSet {
	nodes := t.policy.setOf()
	for _, part := range r.partitions {
		for i := range r.chunks {
			for n := range r.chunks[i].nodes.and(t.policy.compute).among(part.nodes) {
				nodes.put(n, nodes.has(n) || r.chunks[i].pieces(emptyNodes{t.cluster}, n, load{}) > 0)
			}
		}
	}
	return nodes
}

// whyNoRoom adds the obstacles one kind at a time, and names the first kind that stops the job.
func (p *Plan) whyNoRoom(r *Request, full *timeline, nodes nodeSet) job.Reason {
	if !full.ignoreClosures && full.cluster.closed.count() > 0 {
		return p.whyClosed(r, full, nodes)
	}
	s, stay := p.pass, Span{full.now, full.now + r.Walltime}
	if own := s.reservation(r.Reservation); own != nil {
		if !own.holds(r, stay) {
			return job.Reason{Rule: job.RuleOwnWindow, Subject: own.Name, From: s.policy.Date(own.opensAfter(s.now))}
		}
		nodes = nodes.and(own.nodes.or(s.policy.gres))
	}
	left := p.leftFor(r, nodes)
	if left.portions == nil {
		return left.why
	}
	unreserved := left.portions
	if len(s.reservations) > 0 || r.Reservation != "" {
		unbooked := *p.withStartsAlone()
		unbooked.reservations = s.reservations
		unreserved = unbooked.place(r, s.now, nodes)
		if unreserved == nil {
			return unbooked.whyShutOut(r, stay, s.policy.nodesOf(left.portions))
		}
	}
	if full.cluster.closed.count() == 0 { // spares a look at each full node
		nodes = nodes.and(full.open)
	}
	portions := full.place(r, s.now, nodes)
	if portions == nil {
		return full.whyPromised(stay, unreserved)
	}
	if b := s.overLimitOn(r, portions); b.rule != nil {
		return b.reason()
	}
	if why := full.whyAwaitsSet(r, portions); why.Rule != "" {
		return why
	}
	if len(p.Reserved) > 0 {
		return job.Reason{Rule: job.RuleBehind, Job: &p.Reserved[len(p.Reserved)-1].Job.ID}
	}
	return job.Reason{Rule: job.RuleStarting}
}

// leftover is the room that running jobs leave for a job, or why there is none.
type leftover struct {
	portions []portion
	why      job.Reason
}

// leftFor is the same for any walltime, so most cohorts of a forecast share their answer.
func (p *Plan) leftFor(r *Request, nodes nodeSet) leftover {
	s := p.pass
	workOut := func() leftover {
		bare, anywhere := p.withStartsAlone(), r
		if s.reservation(r.Reservation) != nil {
			anywhere = r.Unreserved()
		}
		if portions := bare.place(anywhere, s.now, nodes); portions != nil {
			return leftover{portions: portions}
		}
		return leftover{why: p.whyOccupied(r, anywhere, bare, nodes)}
	}
	if p.leftovers == nil || r.Preemptor || s.personal(r) || r.Reservation != "" {
		return workOut()
	}
	return p.leftovers.get(r.fit, workOut)
}

func (t *timeline) whyBusy(r *Request, nodes nodeSet) job.Reason {
	w := t.window(r, t.now)
	for i := range r.chunks {
		for n := range r.chunks[i].nodes.among(t.policy.gres) {
			name := t.policy.names[n]
			if free, asked := max(0, t.amountAt(n, name, t.now)), r.chunks[i].Named.Get(name); free < asked {
				return job.Reason{Rule: job.RuleGres, Subject: name, Asked: float64(asked), Free: float64(free), Limit: float64(t.policy.Gres[name])}
			}
		}
	}
	var procs, mem float64
	busy, suitable := t.policy.setOf(), t.suitable(r).and(nodes)
	for n := range suitable.all() {
		free, host := t.roomAt(n, &w, t.now), t.cluster.nodes[n]
		procs += float64(max(0, free.procs))
		mem += float64(max(0, free.mem))
		busy.put(n, free != host.size() || !host.held(0).named.IsZero())
	}
	why := job.Reason{Rule: job.RuleBusy, Measure: job.MeasureProcs, Asked: float64(r.Procs), Free: procs}
	scarce, free := t.scarce(r, suitable)
	switch {
	case procs < why.Asked:
	case scarce.Name != "":
		why = measuring(why, scarce)
		why.Asked, why.Free = float64(scarce.Value), free
	case mem < float64(r.Mem):
		why.Measure, why.Asked, why.Free = job.MeasureMem, float64(r.Mem), mem
	case r.access == singleJob:
		why.Detail = ", but it needs nodes to itself"
	case r.access == singleUser || t.cluster.private > 0:
		why.Detail = ", but too few of them on nodes that it may share"
	default:
		why.Detail = ", but too few nodes have " + r.chunks[0].describe() + " free at once"
	}
	return t.policy.withNodes(why, busy)
}

// scarce is the first named resource of which the nodes together have less free than the job asks for, if there is one.
func (t *timeline) scarce(r *Request, nodes nodeSet) (asked resource.Amount, free float64) {
	for a := range r.Named.All() {
		if t.cluster.total.named.Get(a.Name) == 0 { // a licence
			continue
		}
		free = 0
		for n := range nodes.all() {
			free += float64(max(0, t.amountAt(n, a.Name, t.now)))
		}
		if free < float64(a.Value) {
			return a, free
		}
	}
	return resource.Amount{}, 0
}

func (t *timeline) whyShutOut(r *Request, stay Span, wanted nodeSet) job.Reason {
	var first *Reservation
	var when Span
	for _, res := range t.reservations {
		if span, shut := res.shutsOut(r, stay); shut && res.nodes.and(wanted).count() > 0 && (first == nil || span.From < when.From) {
			first, when = res, span
		}
	}
	if first == nil {
		return job.Reason{Rule: job.RuleStarting}
	}
	why := job.Reason{Rule: job.RuleReservation, Subject: first.Name, Until: t.policy.Date(when.To)}
	if when.From > t.now {
		why.From = t.policy.Date(when.From)
	}
	return t.policy.withNodes(why, first.nodes.and(t.suitable(r)))
}

func (t *timeline) whyPromised(stay Span, wanted []portion) job.Reason {
	var first *claim
	nodes := t.policy.setOf()
	for _, p := range wanted {
		for _, c := range t.claimsOn(p.node) {
			if c.overlaps(stay) && (c.reserved || c.From == t.now) && (first == nil || c.id == first.id) {
				first = &c
				nodes.put(p.node, true)
			}
		}
	}
	if first == nil {
		return job.Reason{Rule: job.RuleStarting}
	}
	return t.policy.withNodes(job.Reason{Rule: job.RuleBackfill, Job: &first.id, From: t.policy.Date(first.From)}, nodes)
}

func (p *Policy) nodesOf(portions []portion) nodeSet {
	nodes := p.setOf()
	for _, part := range portions {
		nodes.put(part.node, true)
	}
	return nodes
}

func (p *Policy) withNodes(why job.Reason, nodes nodeSet) job.Reason {
	for n := range nodes.all() {
		if why.NodeCount++; why.NodeCount <= namedNodes {
			why.Nodes = append(why.Nodes, p.names[n])
		}
	}
	return why
}
