package sched

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Request is all that the scheduler knows of a job but its age. It never changes.
type Request struct {
	Credentials
	Procs, Nodes         int
	Mem                  int64
	Named                resource.Amounts // in all, on that many nodes, with those of the cluster
	Walltime             Time             // Unknown if the job has none
	Reservation          string
	Preemptor, Preemptee bool
	Yields               spec.Yielding // zero unless it is a preemptee
	// Flaw is why the policy can never start the job, whatever the nodes.
	Flaw error

	key        string // equal for the jobs of one cohort
	fit        string // equal for jobs that differ only in credentials and walltime
	placement  string // equal for jobs that differ only in those and in the amounts of their chunks
	likeness   string // equal within a family
	point      point
	price      pricing
	named      [kinds]bool // the credentials on which its limits, shares or room depend
	chunks     []chunk
	eachNode   resource.Amounts // as in its chunks
	hasTasks   bool
	currentMom bool // it must stay off outdated nodes
	partitions []partition
	locality   *locality // nil if it may span node sets
	access     access
	wholeNodes bool   // it takes them where other jobs share nodes
	avoided    string // as in asking
	hosts      job.Hosts
	rerunnable bool
	stopped    bool // its queue is
	system     int
	offset     float64
	priorities [kinds + 1]float64 // the last is the job's own
	subjects   []Subject
	groups     string       // as in asking
	leaf       *accountNode // where it counts in the tree, if accounts take turns
	shares     []fairShare
	rules      []rule
	service    *component
	fixed      float64 // the part of its priority that never changes
	// Unless the site gives qsub -p a weight, standing is the part from its credentials, and own is -p. Otherwise both are 0.
	standing float64
	own      int
}

// chunk is alike pieces of a job, and the nodes on which they may sit.
type chunk struct {
	resource.Chunk
	// eachNode is taken once on a node, however many of the job's pieces share it. No chunk has those names in Named.
	eachNode resource.Amounts
	nodes    nodeSet
	order    int // in the request, whose first chunk runs the script
}

// Unreserved is the request without the reservation that it names.
func (r *Request) Unreserved() *Request {
	c := *r
	c.Reservation = ""
	return &c
}

func (p *Policy) newRequest(a asking) *Request {
	asked := a.resources
	r := &Request{
		Credentials: a.credentials, Walltime: cmp.Or(Time(asked.Walltime), Unknown), Reservation: asked.Reservation,
		rerunnable: a.rerunnable, system: a.system, offset: float64(a.offset), stopped: !p.Queues[a.credentials[Queue]].Started,
		avoided: a.avoided, hosts: a.hosts,
	}
	all := p.partiesOf(r.Credentials, a.groups)
	qos, qosErr := a.credentials[QOS], error(nil)
	if !a.started {
		qos, qosErr = p.chooseQOS(asked.QOS, all.granting())
	}
	r.Credentials[QOS] = qos
	all = all.with(p, Subject{QOS, qos})
	r.subjects = all.subjects()
	r.groups = a.groups
	if p.accountTurns {
		r.leaf = p.tree.leafOf(r.Credentials[Account])
	}
	r.Preemptor, r.Preemptee = p.QOS[qos].Preemptor, p.QOS[qos].Preemptee
	r.Yields, r.locality = p.yieldingOf(qos, a.rerunnable), p.required
	r.priorities[kinds] = float64(a.priority)
	r.Flaw = cmp.Or(a.err(), job.AboutQOS.Mark(qosErr), p.readShape(r, asked),
		p.readAccess(r, asked.NodeAccess, a.exclusive), p.readPartitions(r, asked.Partition, all.granting()))
	r.currentMom = a.currentMom || r.hasTasks && !a.started
	p.readPrice(r, &a)
	p.readRules(r, all)
	p.readPriority(r, all)
	r.Flaw = cmp.Or(r.Flaw, job.AboutLimit.Mark(r.beyondLimits(r.amounts(r.Nodes))))
	r.noteNames()
	r.identify(asked, a.flaw)
	r.point = pointOf(r, !p.isResponsive())
	return r
}

func (r *Request) identify(asked resource.List, flaw string) {
	key := make([]byte, 0, 128)
	numbers := func(values ...int64) {
		for _, n := range values {
			key = append(strconv.AppendInt(key, n, 36), ' ')
		}
	}
	words := func(values ...string) {
		for _, word := range values {
			key = append(append(key, word...), 0)
		}
	}
	numbers(int64(r.system), int64(r.offset))
	if r.named[Group] {
		words(r.groups)
	}
	ranking := len(key)
	for _, c := range r.chunks {
		numbers(int64(len(c.Needs)), count(c.Packed), count(c.isLicence()))
		words(c.Needs...)
	}
	for _, part := range r.partitions {
		words(part.name)
	}
	numbers(int64(r.access), count(r.wholeNodes), count(r.Walltime == Unknown), count(r.currentMom))
	words(r.Credentials[Queue], r.Reservation, r.avoided, string(r.hosts.Only), string(r.hosts.Include), string(r.hosts.Exclude))
	likeness := len(key)
	for _, c := range r.chunks {
		numbers(int64(c.Count), int64(c.Procs), c.Mem, int64(c.order))
		if r.hasTasks {
			numbers(int64(c.Tasks.Count), int64(c.Tasks.Procs), count(c.Tasks.Implied))
		}
		key = c.eachNode.AppendKey(c.Named.AppendKey(key))
	}
	fit := len(key)
	words(r.Credentials[:]...)
	words(r.groups, asked.QOS, asked.Partition, flaw)
	numbers(int64(r.Walltime), int64(r.priorities[kinds]), count(r.rerunnable))
	numbers(int64(math.Float64bits(r.price.rate)))
	if r.Flaw != nil {
		words(r.Flaw.Error())
	}
	r.key = string(key)
	r.likeness, r.placement, r.fit = r.key[:likeness], r.key[ranking:likeness], r.key[ranking:fit]
}

func (r *Request) noteNames() {
	r.named = [kinds]bool{User: r.access == singleUser, Queue: true, QOS: true}
	for _, l := range r.rules {
		r.named[l.subject.Kind] = true
		if l.member.Name != "" {
			r.named[l.member.Kind] = true
		}
	}
	for _, share := range r.shares {
		r.named[share.Kind] = true
	}
}

func count(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func (p *Policy) readShape(r *Request, asked resource.List) error {
	shape, err := asked.Shape()
	if err != nil {
		return err
	}
	nodes := p.queueNodes[r.Credentials[Queue]]
	if nodes == nil {
		nodes = p.compute
	}
	nodes = p.allowedBy(r.hosts, nodes)
	if r.avoided != "" {
		nodes = slices.Clone(nodes)
	}
	for name := range strings.FieldsSeq(r.avoided) {
		if n, declared := p.index[name]; declared {
			nodes.put(n, false)
		}
	}
	mayShare := asked.Place.Arrangement() != resource.Scattered
	for i := range shape {
		c := &shape[i]
		// A host may be named twice, as in nodes=n1:ppn=2+n1:ppn=1.
		named := c.Count == 1 && slices.ContainsFunc(c.Needs, func(word string) bool {
			_, isHost := p.index[word]
			return isHost && p.properties[word] == nil
		})
		c.Packed = c.Packed || mayShare && (named && len(shape) > 1 || p.Scheduler.PackNodes && c.Procs == 1 && c.Named.IsZero())
	}
	generic, err := p.readNamed(shape, asked)
	err = cmp.Or(err, p.readGPUTypes(shape))
	pieces, includeErr := p.including(r.hosts.Include, shape, nodes)
	err = cmp.Or(err, includeErr)
	for i, c := range pieces {
		r.chunks = append(r.chunks, chunk{Chunk: c, eachNode: generic.eachNode, nodes: p.matching(nodes, c.Needs), order: i})
	}
	r.Procs, r.Nodes, r.Mem = shape.Procs(), shape.Nodes(), shape.Mem()
	r.hasTasks = shape.HasTasks()
	r.eachNode = generic.eachNode
	r.Named = shape.Named().Plus(r.eachNode.Times(r.Nodes))
	p.orderChunks(r.chunks)
	p.addLicences(r, generic.licences)
	return err
}

// orderChunks puts first those with the least choice of nodes, and then the largest.
func (p *Policy) orderChunks(chunks []chunk) {
	if len(chunks) < 2 {
		return
	}
	choice := make([]int, len(chunks))
	for _, c := range chunks {
		choice[c.order] = p.countHaving(c.nodes, c.Named.WithoutGPUs())
	}
	slices.SortStableFunc(chunks, func(a, b chunk) int {
		return cmp.Or(cmp.Compare(choice[a.order], choice[b.order]), cmp.Compare(b.Named.Counted(), a.Named.Counted()),
			cmp.Compare(count(a.Named.IsZero()), count(b.Named.IsZero())), cmp.Compare(b.Procs, a.Procs), cmp.Compare(b.Mem, a.Mem),
			cmp.Compare(sizesIn(b.Named), sizesIn(a.Named)))
	})
}

// countHaving is how many of the nodes declare that much.
func (p *Policy) countHaving(nodes nodeSet, amounts resource.Amounts) int {
	if amounts.IsZero() {
		return nodes.count()
	}
	n := 0
	for node := range nodes.all() {
		if p.amounts[node].Covers(amounts) {
			n++
		}
	}
	return n
}

// sizesIn is the sum of the amounts that are sizes.
func sizesIn(amounts resource.Amounts) float64 {
	sum := 0.0
	for a := range amounts.All() {
		if a.IsSize {
			sum += float64(a.Value)
		}
	}
	return sum
}

func (p *Policy) readAccess(r *Request, asked string, exclusive bool) error {
	site, _ := parseAccess(p.Scheduler.NodeAccess) // the schema has checked it
	own, err := parseAccess(asked)
	r.access = max(site, own)
	if exclusive || p.QOS[r.Credentials[QOS]].Exclusive {
		r.access = singleJob
	}
	r.wholeNodes = r.access == singleJob && site != singleJob
	return err
}

func (p *Policy) readPartitions(r *Request, asked string, settings []*Settings) error {
	var granted []string
	confined := false
	for i := range settings {
		confined = confined || settings[i].Partitions != nil
		granted = append(granted, settings[i].Partitions...)
	}
	r.partitions = p.partitions
	if confined && len(granted) == 0 {
		r.partitions = nil
		return errors.New("no partition is open to this job's user, group, account, queue or QOS (partitions)")
	}
	if confined {
		r.partitions = slices.DeleteFunc(slices.Clone(r.partitions), func(part partition) bool { return !slices.Contains(granted, part.name) })
	}
	if asked == "" || asked == "ALL" {
		return nil
	}
	var open []string
	var chosen []partition
	for _, part := range r.partitions {
		open = append(open, part.name)
		if slices.Contains(strings.Split(asked, ":"), part.name) {
			chosen = append(chosen, part)
		}
	}
	if r.partitions = chosen; chosen == nil {
		return fmt.Errorf("partition %.40s does not exist or is closed to this job; it may use: %s", asked, strings.Join(open, ", "))
	}
	return nil
}

// plannedWalltime stands in for a missing walltime wherever a number is needed. It is Maui's.
const plannedWalltime Time = 100*24*3600 - 1

func (r *Request) seconds() float64 { return r.Walltime.planned() }

// planned is a walltime as a number of seconds.
func (t Time) planned() float64 {
	if t == Unknown {
		return float64(plannedWalltime)
	}
	return float64(t)
}

var errNoWalltime = errors.New("give the job a walltime")
