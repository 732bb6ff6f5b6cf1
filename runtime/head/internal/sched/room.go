package sched

import (
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// room is processors and memory of one node. Every job takes these, so they have fields of their own.
type room struct {
	procs int
	mem   int64
}

// Sizes that are not known stand in nobody's way.
const (
	anyProcs = 1 << 30
	anyMem   = 1 << 61
)

func (a room) plus(b room) room  { return room{a.procs + b.procs, a.mem + b.mem} }
func (a room) minus(b room) room { return room{a.procs - b.procs, a.mem - b.mem} }
func (a room) least(b room) room { return room{min(a.procs, b.procs), min(a.mem, b.mem)} }

// load is all that a job takes: room and named resources.
type load struct {
	room
	named resource.Amounts
}

func (a load) plus(b load) load { return load{a.room.plus(b.room), a.named.Plus(b.named)} }

func (a load) times(n int) load {
	return load{room{a.procs * n, a.mem * int64(n)}, a.named.Times(n)}
}

// portion is a share of a numbered node.
type portion struct {
	node int
	load
	layout *job.Layout // as in Share
}

// supply is what the nodes have for a job. Named resources are looked up one at a time,
// so a job costs nothing for those that it does not ask for.
type supply interface {
	room(node int) room
	amount(node int, name string) int64
}

// emptyNodes is the supply if nothing ran. A node whose size is not known yet is taken to be large enough.
type emptyNodes struct{ *Cluster }

func (s emptyNodes) room(node int) room { return s.presumedSize(node) }

func (s emptyNodes) amount(node int, name string) int64 { return s.nodes[node].named.Get(name) }

// freeNow is what running jobs leave, whatever is planned.
type freeNow struct{ *Cluster }

func (s freeNow) room(node int) room {
	n := s.nodes[node]
	return n.usable().minus(n.held(0).room)
}

func (s freeNow) amount(node int, name string) int64 {
	n := s.nodes[node]
	return n.named.Get(name) - n.held(0).named.Get(name)
}

// pieces is how many of the chunk's pieces a node takes, beside what the job has used of it already.
func (c *chunk) pieces(s supply, node int, used load) int {
	free := s.room(node).minus(used.room)
	if free.procs < c.Procs || free.mem < c.Mem {
		return 0
	}
	n := int64(1)
	if c.Packed && c.Count > 1 {
		n = int64(min(c.Count, free.procs/c.Procs))
		if c.Mem > 0 {
			n = min(n, free.mem/c.Mem)
		}
	}
	for a := range c.Named.All() {
		left := s.amount(node, a.Name) - used.named.Get(a.Name)
		if left < a.Value {
			return 0
		}
		if n > 1 {
			n = min(n, left/a.Value)
		}
	}
	for a := range c.eachNode.All() {
		if s.amount(node, a.Name) < a.Value {
			return 0
		}
	}
	return int(n)
}

func (c *chunk) piece() load { return load{room{c.Procs, c.Mem}, c.Named} }
