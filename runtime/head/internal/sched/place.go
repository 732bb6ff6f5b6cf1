package sched

import (
	"cmp"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// fitting seats a job's pieces on nodes.
type fitting struct {
	request *Request
	nodes   nodeSet
	supply  supply
	// prefer orders the nodes. Without it they are taken by number, and the search ends at the last one needed.
	prefer func(a, b int) int

	seats []seat
	used  map[int]load // kept only for a job of several chunks
}

type seat struct {
	chunk        *chunk
	node, pieces int
}

// fit is the job's portions, or nil. If they are on several hosts, these are in one set of the job's locality.
func (f fitting) fit() []portion {
	portions, l := f.fitPartition(), f.request.locality
	if portions == nil || l.holds(portions) {
		return portions
	}
	nodes := f.nodes
	for _, set := range l.sets {
		f.nodes = nodes.and(set)
		if portions := f.fitPartition(); portions != nil {
			return portions
		}
	}
	return nil
}

// fitPartition keeps the job within one partition.
func (f fitting) fitPartition() []portion {
	nodes := f.nodes
	for _, part := range f.request.partitions {
		f.nodes, f.seats = nodes, nil
		if !part.whole {
			f.nodes = nodes.and(part.nodes)
		}
		if len(f.request.chunks) > 1 {
			f.used = map[int]load{}
		}
		if f.seatAll() {
			return f.portions()
		}
	}
	return nil
}

func (f *fitting) seatAll() bool {
	for i := range f.request.chunks {
		c := &f.request.chunks[i]
		for left := f.seat(c, c.Count); left > 0; left-- {
			if c.Packed || f.used == nil || !f.displace(c, map[*chunk]bool{}) {
				return false
			}
		}
	}
	return true
}

func (f *fitting) takes(c *chunk, node int) int {
	used, inUse := f.used[node]
	if inUse && !c.Packed {
		return 0
	}
	return c.pieces(f.supply, node, used)
}

// seat places up to that many pieces and returns how many are left.
func (f *fitting) seat(c *chunk, left int) int {
	first := len(f.seats)
	found := 0
	for node := range c.nodes.among(f.nodes) {
		if left == 1 && found > 0 && f.prefer(node, f.seats[first].node) >= 0 {
			continue
		}
		n := f.takes(c, node)
		if n == 0 {
			continue
		}
		if left == 1 { // only the best is needed
			f.seats = f.seats[:first]
		}
		f.seats = append(f.seats, seat{c, node, n})
		if found += n; found >= left && f.prefer == nil {
			break
		}
	}
	if f.prefer != nil && found > left {
		slices.SortFunc(f.seats[first:], func(a, b seat) int { return cmp.Or(f.prefer(a.node, b.node), a.node-b.node) })
	}
	last := first
	for ; last < len(f.seats) && left > 0; last++ {
		s := &f.seats[last]
		s.pieces = min(s.pieces, left)
		left -= s.pieces
		if f.used != nil {
			f.used[s.node] = f.used[s.node].plus(c.piece().times(s.pieces))
		}
	}
	f.seats = f.seats[:last]
	return left
}

// displace seats one piece on a node that another chunk has taken but can do without.
func (f *fitting) displace(c *chunk, tried map[*chunk]bool) bool {
	tried[c] = true
	for i := range f.seats {
		s := f.seats[i]
		if tried[s.chunk] || s.chunk.Packed || !c.nodes.has(s.node) || f.used[s.node] != s.chunk.piece() || c.pieces(f.supply, s.node, load{}) == 0 {
			continue
		}
		if f.seat(s.chunk, 1) == 0 || f.displace(s.chunk, tried) {
			f.seats[i].chunk, f.used[s.node] = c, c.piece()
			return true
		}
	}
	return false
}

// portions has one entry for each node, in the order of the request.
func (f *fitting) portions() []portion {
	portions := make([]portion, 0, len(f.seats))
	slices.SortStableFunc(f.seats, func(a, b seat) int { return a.chunk.order - b.chunk.order })
	for _, s := range f.seats {
		used, first := f.used[s.node]
		switch {
		case f.used == nil:
			used = s.chunk.piece().times(s.pieces)
		case !first:
			continue
		}
		delete(f.used, s.node)
		used.named = used.named.Plus(s.chunk.eachNode)
		portions = append(portions, portion{node: s.node, load: used})
	}
	if f.request.hasTasks {
		portions[0].layout = f.layout(portions)
	}
	return portions
}

// place finds the job room on some of the nodes from the given time, or returns nil.
func (t *timeline) place(r *Request, from Time, nodes nodeSet) []portion {
	w := t.window(r, from)
	return t.placeSparing(&w, nodes, t.preference(r, from))
}

func (t *timeline) placeBy(w *window, nodes nodeSet, prefer func(a, b int) int) []portion {
	r := w.Request
	if r.Reservation != "" {
		own := t.reservation(r.Reservation)
		if own == nil || !own.holds(r, w.Span) {
			return nil
		}
		nodes = nodes.and(own.nodes.or(t.policy.gres))
	}
	return fitting{request: r, nodes: t.cluster.able(r, nodes), supply: w, prefer: prefer}.fit()
}

// preference is the order in which to take nodes, if it is not by number.
func (t *timeline) preference(r *Request, from Time) func(a, b int) int {
	if from == Unknown {
		return t.mostDrained(r)
	}
	fullest := func(a, b int) int { return t.idleOn(a) - t.idleOn(b) }
	if from > t.now {
		return fullest // leaves what is free now to backfill
	}
	var site func(a, b int) int
	switch t.policy.Scheduler.NodeAllocation {
	case spec.AllocatePack:
		site = fullest
	case spec.AllocateSpread:
		site = func(a, b int) int { return fullest(b, a) }
	case spec.AllocateSmallest:
		site = func(a, b int) int {
			x, y := t.cluster.nodes[a], t.cluster.nodes[b]
			return cmp.Or(cmp.Compare(x.named.Counted(), y.named.Counted()), cmp.Compare(x.Mem, y.Mem), x.Procs-y.Procs)
		}
	}
	if t.promised == nil {
		return site
	}
	// A job that ends before a reserved start goes there, and leaves the other nodes to longer jobs.
	return func(a, b int) int {
		order := int(count(t.promised.has(b)) - count(t.promised.has(a)))
		if order == 0 && site != nil {
			return site(a, b)
		}
		return order
	}
}

// fitsEmpty reports whether the nodes would take the job if nothing else ran on them.
func (c *Cluster) fitsEmpty(r *Request, nodes nodeSet) bool {
	return fitting{request: r, nodes: nodes, supply: emptyNodes{c}}.fit() != nil
}

func (c *Cluster) presumedSize(node int) room {
	size := c.nodes[node].size()
	size.procs = cmp.Or(size.procs, anyProcs)
	return size
}

// shares names the portions that are on hosts.
func (p *Policy) shares(portions []portion) []Share {
	shares := make([]Share, 0, len(portions))
	for _, part := range portions {
		if part.node < p.hosts {
			shares = append(shares, Share{p.names[part.node], part.procs, part.mem, part.named, part.layout})
		}
	}
	return shares
}
