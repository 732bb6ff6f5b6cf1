package sched

import (
	"slices"
	"sort"
)

// Runs without a walltime are all planned to end at Unknown. A start that is reserved for then would leave the rest
// of its nodes to more such jobs, however many had passed it already, and so would never come. It is therefore taken
// to wait for the oldest of those runs only, and the younger ones keep their room beside it.

// youngestThatFit is what the youngest endless jobs of a node hold, as many as leave room for a start at Unknown.
func (t *timeline) youngestThatFit(node int, reserved load) load {
	n := t.cluster.nodes[node]
	fits := func(held load) bool {
		all := held.plus(reserved)
		for a := range all.named.All() {
			if a.Value > n.named.Get(a.Name) {
				return false
			}
		}
		return all.procs <= n.Procs && all.mem <= n.usable().mem
	}
	var started load
	for _, c := range slices.Backward(t.claimsOn(node)) {
		if c.To != Unknown {
			continue
		}
		if !fits(started.plus(c.load)) {
			return started
		}
		started = started.plus(c.load)
	}
	// Of tenants with the same end, the youngest comes first.
	fitting := sort.Search(n.staying(Unknown-1), func(i int) bool { return !fits(started.plus(n.tenants[i].sum)) })
	if fitting == 0 {
		return started
	}
	return started.plus(n.tenants[fitting-1].sum)
}

// noteEndless counts an endless job that starts now against the starts that the node has reserved for Unknown.
func (t *timeline) noteEndless(node int, taken load) {
	claims := t.claimsOn(node)
	for i := range claims {
		if claims[i].From == Unknown {
			claims[i].beside = claims[i].beside.plus(taken)
		}
	}
}

// heldBeside is what endless jobs will still hold when a claim begins. A preemptor need not heed it: it makes its own room.
func (t *timeline) heldBeside(c *claim) load {
	if t.gone != nil {
		return load{}
	}
	return c.beside
}
