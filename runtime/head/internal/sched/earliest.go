package sched

import (
	"cmp"
	"iter"
	"slices"
)

// everywhere stands for all nodes in a change.
const everywhere = -1

// change is a moment at which a node may gain room.
type change struct {
	at   Time
	node int
}

// changes yields, in order of time, every moment at which room may grow.
func (t *timeline) changes() iter.Seq[change] {
	planned := t.reopenings()
	for node, claims := range t.claims {
		for _, c := range claims {
			planned = append(planned, change{c.To, node})
		}
	}
	for _, res := range t.reservations {
		for _, span := range res.Spans {
			planned = append(planned, change{span.From, everywhere}, change{span.To, everywhere})
		}
	}
	slices.SortFunc(planned, func(a, b change) int { return cmp.Or(cmp.Compare(a.at, b.at), a.node-b.node) })
	return func(yield func(change) bool) {
		until := func(at Time) bool {
			for ; len(planned) > 0 && planned[0].at <= at; planned = planned[1:] {
				if !yield(planned[0]) {
					return false
				}
			}
			return true
		}
		for run := range t.cluster.Runs() {
			at := max(run.end(), t.now+1)
			if !until(at) {
				return
			}
			for _, p := range t.cluster.portions(run) {
				if !yield(change{at, p.node}) {
					return
				}
			}
		}
		until(Never - 1)
	}
}

// pieceCount is an upper bound on the pieces of each chunk that the nodes would take.
// Keeping it up to date node by node spares a whole placement at every change.
type pieceCount struct {
	*timeline
	window window
	pieces []int32 // by chunk, then node
	sums   []int
	bySet  setCount
}

func (c *pieceCount) count(node int) {
	if node == everywhere {
		for node := range c.cluster.up.all() {
			c.count(node)
		}
		return
	}
	for i := range c.window.chunks {
		if ch := &c.window.chunks[i]; ch.nodes.has(node) && c.cluster.up.has(node) {
			n, known := ch.pieces(&c.window, node, load{}), &c.pieces[i*len(c.cluster.nodes)+node]
			c.sums[i] += n - int(*known)
			c.bySet.add(i, node, n-int(*known))
			*known = int32(n)
		}
	}
}

// try places the job if the count allows it, and corrects the count if that fails.
func (c *pieceCount) try() []portion {
	for i, sum := range c.sums {
		if sum < c.window.chunks[i].Count {
			return nil
		}
	}
	if !c.bySet.suffices(c.window.chunks) {
		return nil
	}
	portions := c.place(c.window.Request, c.window.From, c.cluster.up)
	if portions == nil {
		c.count(everywhere)
	}
	return portions
}

// earliest is the first start at or after from, and where. It is nil if the nodes that are up never have room.
func (t *timeline) earliest(r *Request, from Time) (Time, []portion) {
	return t.earliestUntil(r, from, Never)
}

// earliestUntil looks no further than a start at until.
func (t *timeline) earliestUntil(r *Request, from, until Time) (Time, []portion) {
	if !t.cluster.fitsEmpty(r, t.cluster.able(r, t.cluster.up)) {
		return Never, nil
	}
	c := pieceCount{t, t.window(r, from), make([]int32, len(r.chunks)*len(t.cluster.nodes)), make([]int, len(r.chunks)), newSetCount(r)}
	c.count(everywhere)
	for next := range t.changes() {
		if next.at > until {
			break
		}
		if next.at <= from {
			continue
		}
		if next.at > c.window.From {
			if portions := c.try(); portions != nil {
				return c.window.From, portions
			}
			c.window = t.window(r, next.at)
		}
		c.count(next.node)
	}
	if portions := c.try(); portions != nil {
		return c.window.From, portions
	}
	return Never, nil
}
