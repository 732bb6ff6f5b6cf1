// Package sched decides which jobs start, where, and why the others wait.
//
// A Policy is a configuration made ready for use, and a Cluster is the nodes
// and jobs under it. The caller keeps the cluster up to date; Schedule reads it
// and changes nothing, so the server, its readers and the simulator share it.
//
// Waiting jobs that differ only in age form a cohort, which shares one Request.
// When the oldest of a cohort cannot start, none can. Cohorts that differ only in
// size form a family, which is indexed by size. A pass takes the best branch of the
// index, rules it out or opens it, and so costs in proportion to the families and
// the starts, not to the jobs.
package sched

import (
	"cmp"
	"maps"
	"slices"
	"time"
	_ "time/tzdata" // scheduler.timezone must mean the same on every host

	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Time is seconds: since the Unix epoch, or of a duration.
type Time int64

const (
	// Unknown is the length of a job without a walltime, and the end of one that runs.
	// A start planned at or after it has no date.
	Unknown Time = 1 << 40
	// Never is the end of a permanent reservation.
	Never Time = 1 << 60
)

// At is t in whole seconds.
func At(t time.Time) Time { return Time(t.Unix()) }

// Policy is a configuration made ready for scheduling. It never changes.
type Policy struct {
	*spec.Spec
	Zone *time.Location

	// Nodes are numbered in the order of allocation. Each of the cluster's own resources (gres)
	// follows as a node that has nothing else, so that one timeline plans both.
	names      []string
	hosts      int
	index      map[string]int
	gresIndex  map[string]int
	declared   []Node
	amounts    []resource.Amounts // by node
	onNodes    spec.Resources     // the most that a host has of each
	gpuTypes   []string           // sorted
	mixedGPUs  map[int]*gpuMix    // by node
	compute    nodeSet            // the hosts that take jobs
	gres       nodeSet
	offering   nodeSet // both
	properties map[string]nodeSet
	queueNodes map[string]nodeSet
	partitions []partition
	required   *locality   // nil if no node set is
	preferred  []*locality // tightest first
	formula    formula
	tariff     tariff
	requests   requests
	members    memberships
	roster     roster
	tree       *accountTree // nil if the accounts form none

	// Whether any credential has a share, a cap on it, or a budget.
	shared, capped, budgeted bool
	// Whether users take turns, and whether accounts do.
	equalShares, accountTurns bool
}

// partition is nodes that one job may span. Its set includes the nodes that stand for licences.
type partition struct {
	name  string
	nodes nodeSet
	whole bool // there is no other, so it rules out no node
}

// NewPolicy prepares a checked configuration.
func NewPolicy(s *spec.Spec) *Policy { return NewPolicyWithGPUs(s, nil) }

// NewPolicyWithGPUs also takes what the nodes have discovered, by their names.
func NewPolicyWithGPUs(s *spec.Spec, found map[string]spec.FoundGPUs) *Policy {
	p := &Policy{Spec: s, Zone: time.Local, formula: newFormula(s.Scheduler)}
	if zone, err := time.LoadLocation(s.Scheduler.Timezone); err == nil && s.Scheduler.Timezone != "" {
		p.Zone = zone
	}
	nodes := s.ExpandNodes()
	if s.Scheduler.NodeAllocation == spec.AllocateLast {
		slices.Reverse(nodes)
	}
	p.number(nodes, found)
	p.surveyGPUs()
	p.tariff = newTariff(s)
	p.onNodes = s.NodeResources()
	p.classify(nodes)
	p.readNodeSets()
	p.roster = newRoster(s)
	p.tree = newAccountTree(s)
	p.accountTurns = s.AccountsTakeTurns()
	p.survey()
	p.equalShares = s.EqualShares()
	p.queueNodes = map[string]nodeSet{}
	for name, q := range s.Queues {
		p.queueNodes[name] = p.matching(p.among(q.Hosts), q.NeedNodes)
	}
	return p
}

func (p *Policy) takesTurns() bool { return p.equalShares || p.accountTurns }

// distinguished is the kinds of credential by which the order or a standing reservation tells jobs apart.
func (p *Policy) distinguished() [kinds]bool {
	named := [kinds]bool{User: p.takesTurns() || p.isResponsive(), Account: p.accountTurns, Queue: true, QOS: true}
	for _, res := range p.Reservations {
		named[User] = named[User] || len(res.Users) > 0
		named[Group] = named[Group] || len(res.Groups) > 0
		named[Account] = named[Account] || len(res.Accounts) > 0
	}
	return named
}

func (p *Policy) number(nodes []spec.NamedNode, found map[string]spec.FoundGPUs) {
	p.hosts, p.index, p.gresIndex = len(nodes), make(map[string]int, len(nodes)), map[string]int{}
	p.declared = make([]Node, 0, len(nodes)+len(p.Gres))
	for i, n := range nodes {
		p.index[n.Name] = i
		p.names = append(p.names, n.Name)
		p.declared = append(p.declared, Node{Procs: int(n.NP), Mem: n.Mem.Bytes()})
		p.amounts = append(p.amounts, n.Amounts(found[n.Name]))
	}
	p.gres = newNodeSet(len(nodes) + len(p.Gres))
	for _, name := range slices.Sorted(maps.Keys(p.Gres)) {
		p.gresIndex[name] = len(p.names)
		p.gres.put(len(p.names), true)
		p.names = append(p.names, name)
		p.declared = append(p.declared, Node{Procs: 1, Up: true}) // no job takes the processor, so the node stays open
		p.amounts = append(p.amounts, resource.Of(name, resource.Count(p.Gres[name])))
	}
}

func (p *Policy) classify(nodes []spec.NamedNode) {
	p.compute, p.properties = p.setOf(), map[string]nodeSet{}
	partitions := map[string]nodeSet{}
	add := func(sets map[string]nodeSet, name string, node int) {
		if sets[name] == nil {
			sets[name] = p.setOf()
		}
		sets[name].put(node, true)
	}
	for i, n := range nodes {
		if n.Timeshared {
			continue
		}
		p.compute.put(i, true)
		add(partitions, cmp.Or(n.Partition, spec.DefaultPartition), i)
		for _, property := range n.Properties {
			add(p.properties, property, i)
		}
	}
	p.offering = p.compute.or(p.gres)
	for _, name := range slices.Sorted(maps.Keys(partitions)) {
		p.partitions = append(p.partitions, partition{name, partitions[name].or(p.gres), len(partitions) == 1})
	}
}

func (p *Policy) setOf(nodes ...int) nodeSet {
	set := newNodeSet(len(p.names))
	for _, n := range nodes {
		set.put(n, true)
	}
	return set
}

// among is the compute nodes of some host patterns, or all without a list.
func (p *Policy) among(patterns []string) nodeSet {
	if patterns == nil {
		return p.compute
	}
	return p.named(spec.ExpandHosts(patterns...)...)
}

func (p *Policy) named(names ...string) nodeSet {
	set := p.setOf()
	for _, name := range names {
		if n, ok := p.index[name]; ok {
			set.put(n, p.compute.has(n))
		}
	}
	return set
}

// matching narrows nodes to those that answer to every word, by name or by property.
func (p *Policy) matching(nodes nodeSet, words []string) nodeSet {
	for _, word := range words {
		answer := p.named(word)
		if having := p.properties[word]; having != nil {
			answer = answer.or(having)
		}
		nodes = nodes.and(answer)
	}
	return nodes
}

// Partition is the name of a node's partition, or "" for a node that takes no jobs.
func (p *Policy) Partition(node string) string {
	n, known := p.index[node]
	for _, part := range p.partitions {
		if known && part.nodes.has(n) {
			return part.name
		}
	}
	return ""
}

// Date is t on the site's clock, or the zero time if t has no date.
func (p *Policy) Date(t Time) time.Time {
	if t >= Unknown {
		return time.Time{}
	}
	return time.Unix(int64(t), 0).In(p.Zone)
}
