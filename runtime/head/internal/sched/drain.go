package sched

import (
	"cmp"
	"math"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// mostDrained is the order of nodes for a start at Unknown. All nodes are free by then, so each pass could choose
// others, and none would ever drain. Those that endless jobs leave the most room stay ahead once they are reserved.
func (t *timeline) mostDrained(r *Request) func(a, b int) int {
	w := &window{timeline: t, Request: r}
	known := map[int]float64{}
	drained := func(node int) float64 {
		pieces, found := known[node]
		if !found {
			pieces = t.piecesBesideEndless(w, node)
			known[node] = pieces
		}
		return pieces
	}
	return func(a, b int) int { return cmp.Compare(drained(b), drained(a)) }
}

// piecesBesideEndless is how many of the job's pieces, or what part of one, fit on a node once only endless jobs are left there.
func (t *timeline) piecesBesideEndless(w *window, node int) float64 {
	pieces := math.Inf(1)
	bound := func(free, needed int64) {
		if needed > 0 {
			pieces = min(pieces, float64(free)/float64(needed))
		}
	}
	free := t.roomAt(node, w, Unknown-1)
	for i := range w.chunks {
		c := &w.chunks[i]
		if !c.nodes.has(node) {
			continue
		}
		bound(int64(free.procs), int64(c.Procs))
		bound(free.mem, c.Mem)
		for _, named := range []resource.Amounts{c.Named, c.eachNode} {
			for a := range named.All() {
				bound(t.amountAt(node, a.Name, Unknown-1), a.Value)
			}
		}
	}
	return pieces
}
