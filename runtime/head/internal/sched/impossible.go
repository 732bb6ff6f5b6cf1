package sched

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Impossible says why a job could never run, or is nil. Nodes that are down count,
// and one whose size is not known yet is taken to be large enough.
func (s Snapshot) Impossible(now Time, r *Request) error {
	if r.Flaw != nil {
		return r.Flaw
	}
	if s.TooLarge(r) {
		return s.Cluster.misfit(r)
	}
	return s.forbidden(now, r)
}

// forbidden is Impossible for a job that the nodes could hold.
func (s Snapshot) forbidden(now Time, r *Request) error {
	c := s.Cluster
	if err := cmp.Or(c.tooSpread(r), c.wholeBeyondLimits(r)); err != nil {
		return err
	}
	t := newTimeline(now, c, s.Reservations)
	if r.Reservation != "" {
		return job.AboutReservation.Mark(t.unfitFor(r, t.reservation(r.Reservation)))
	}
	return t.shutOutForGood(r)
}

func (c *Cluster) misfit(r *Request) error {
	if c.policy.compute.count() == 0 {
		return errors.New("the cluster has no compute nodes")
	}
	for i := range r.chunks {
		if err := c.misfitChunk(r, &r.chunks[i]); err != nil {
			return err
		}
	}
	if err := c.widerThanSets(r); err != nil {
		return err
	}
	whole := *r.within(nil)
	whole.partitions = []partition{{nodes: c.policy.offering}}
	if !c.fitsEmpty(&whole, whole.partitions[0].nodes) {
		return errors.New("there are not enough nodes for all parts of the request at once")
	}
	var names []string
	for _, part := range r.partitions {
		names = append(names, part.name)
	}
	return fmt.Errorf("a job stays within one partition, and none that it may use (%s) can hold it", strings.Join(names, ", "))
}

func (c *Cluster) misfitChunk(r *Request, ch *chunk) error {
	p := c.policy
	for n := range ch.nodes.among(p.gres) {
		name := p.names[n]
		if asked, have := ch.Named.Get(name), int64(p.Gres[name]); asked > have {
			return job.AboutLicence.Errorf("the job asks for %d of %s, and the cluster has %d", asked, name, have)
		}
		return nil
	}
	for _, word := range ch.Needs {
		if p.matching(p.compute, []string{word}).count() > 0 {
			continue
		}
		if _, declared := p.index[word]; declared {
			return fmt.Errorf("node %s is timeshared and takes no jobs", word)
		}
		return job.AboutProperty.Errorf("no node has the name or property %s", word)
	}
	var most load
	fit, which := 0, c.describe(r, ch)
	for n := range ch.nodes.all() {
		size := c.presumedSize(n)
		most = load{room{max(most.procs, size.procs), max(most.mem, size.mem)}, most.named.Most(c.nodes[n].named)}
		fit += ch.pieces(emptyNodes{c}, n, load{})
	}
	switch {
	case ch.nodes.count() == 0:
		return fmt.Errorf("there is no node%s", which)
	case ch.Procs > most.procs:
		return fmt.Errorf("no node has %d processors (ppn); the most on a node%s is %d", ch.Procs, which, most.procs)
	}
	for a := range ch.Named.Plus(ch.eachNode).All() {
		if have := most.named.Get(a.Name); a.Value > have {
			return fmt.Errorf("no node has %s; the most on a node%s is %s", a, which, resource.Quantity{Value: have, IsSize: a.IsSize})
		}
	}
	switch {
	case ch.Mem > most.mem:
		return fmt.Errorf("no node has %s of memory (mem); the most on a node%s is %s", resource.Bytes(ch.Mem), which, resource.Bytes(most.mem))
	case fit == 0:
		return fmt.Errorf("no node%s has %s all at once", which, ch.describe())
	case fit < ch.Count && ch.Packed:
		return job.AboutProcCount.Errorf("the job asks for %d times %s, and the nodes%s have room for %d", ch.Count, ch.describe(), which, fit)
	case fit < ch.Count:
		err := fmt.Errorf("the job asks for %d nodes with %s each, and the cluster has %d%s", ch.Count, ch.describe(), fit, which)
		if ch.Count > p.compute.count() {
			return job.AboutNodeCount.Mark(err)
		}
		return err
	}
	return nil
}

// describe says what narrows a chunk's choice of nodes, such as " with bigmem in queue long".
func (c *Cluster) describe(r *Request, ch *chunk) (text string) {
	if len(ch.Needs) > 0 {
		text = " with " + strings.Join(ch.Needs, " and ")
	}
	text += describeHosts(r.hosts)
	name := r.Credentials[Queue]
	switch q := c.policy.Queues[name]; {
	case len(q.NeedNodes) > 0:
		text += fmt.Sprintf(" for queue %s (neednodes %s)", name, strings.Join(q.NeedNodes, ", "))
	case len(q.Hosts) > 0:
		text += " among the hosts of queue " + name
	}
	return text
}

func (c *chunk) describe() string {
	parts := []string{job.MeasureProcs.Of(float64(c.Procs))}
	for a := range c.Named.Plus(c.eachNode).All() {
		parts = append(parts, a.String())
	}
	if c.Mem > 0 {
		parts = append(parts, job.MeasureMem.Of(float64(c.Mem)))
	}
	return strings.Join(parts, " and ")
}

// tooSpread finds a job whose pieces may share nodes, yet need so many that it passes
// a limit on nodes, or on what it takes on each.
func (c *Cluster) tooSpread(r *Request) error {
	for i := range r.rules {
		l := &r.rules[i]
		passes := func(nodes int) breach {
			asked := r.amounts(nodes)
			return l.check(job.RuleHardLimit, &l.hard, &asked, &amounts{}, &amounts{})
		}
		if passes(r.Procs).rule == nil {
			continue
		}
		largest := func(a, b int) int { return c.presumedSize(b).procs - c.presumedSize(a).procs }
		if b := passes(len(c.sharesIfEmpty(r, largest))); b.rule != nil {
			why := b.reason()
			needed := resource.Quantity{Value: int64(b.asked), IsSize: b.named.IsSize}
			return fmt.Errorf("%s has a limit of %s, and the job alone needs %s", why.Subject, why.Of(why.Limit), needed)
		}
	}
	return nil
}

func (t *timeline) unfitFor(r *Request, res *Reservation) error {
	switch {
	case res == nil:
		return fmt.Errorf("there is no reservation %.40s", r.Reservation)
	case !res.admits(r):
		return fmt.Errorf("reservation %s does not admit this job", res.Name)
	case !t.cluster.fitsEmpty(r, res.nodes.or(t.policy.gres)):
		return fmt.Errorf("the nodes of reservation %s cannot hold this job", res.Name)
	}
	if !slices.ContainsFunc(res.Spans, func(s Span) bool {
		from := max(s.From, t.now)
		return res.holds(r, Span{from, from + r.Walltime})
	}) {
		return fmt.Errorf("reservation %s is too short for a walltime of %s", res.Name, resource.Duration(r.seconds()))
	}
	return nil
}

// unreservedNodes is what the closed reservations leave of empty nodes.
type unreservedNodes struct {
	emptyNodes
	closed []*Reservation
	access access
}

func (s unreservedNodes) room(node int) room {
	size := s.emptyNodes.room(node)
	for _, res := range s.closed {
		switch {
		case !res.nodes.has(node):
		case res.Procs == 0 || s.access == singleJob:
			return room{}
		default:
			size.procs -= res.Procs
		}
	}
	return size
}

// shutOutForGood finds a job that standing reservations never leave room for. Other reservations can be released.
func (t *timeline) shutOutForGood(r *Request) error {
	var closed []*Reservation
	var names []string
	for _, res := range t.reservations {
		if res.Standing && !res.admits(r) && r.Walltime > res.gap {
			closed, names = append(closed, res), append(names, res.Name)
		}
	}
	left := unreservedNodes{emptyNodes{t.cluster}, closed, r.access}
	if closed == nil || (fitting{request: r, nodes: t.policy.offering, supply: left}).fit() != nil {
		return nil
	}
	err := fmt.Errorf("standing reservation %s does not admit this job and never leaves it enough room", strings.Join(names, ", "))
	if r.Walltime == Unknown && slices.ContainsFunc(closed, func(res *Reservation) bool { return res.gap > 0 || res.MaxWalltime > 0 }) {
		return fmt.Errorf("%w: %w", err, errNoWalltime)
	}
	return err
}

// TooLarge reports whether a request would not fit on the nodes that it may use, were they all empty.
// Unlike Impossible it looks at no limit and no reservation.
func (s Snapshot) TooLarge(r *Request) bool {
	return !s.Cluster.fitsEmpty(r, s.Cluster.policy.offering)
}
