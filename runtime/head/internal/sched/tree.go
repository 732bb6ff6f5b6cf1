package sched

import (
	"cmp"
	"maps"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// accountTree divides the cluster among accounts, level by level. It never changes.
type accountTree struct {
	root   *accountNode // the cluster
	byName map[string]*accountNode
	size   int
}

// accountNode is an account, or the jobs that belong directly to one that has others below it.
type accountNode struct {
	name     string // empty for the root and for direct jobs
	index    int
	parent   *accountNode
	children []*accountNode
	direct   *accountNode // nil without children
	// part is the fraction of its parent that is due to it, and whole that of the cluster.
	part, whole float64
	path        []*accountNode // from a child of the root to itself
}

// leastPart is left for an account whose siblings' targets take all.
const leastPart = 1e-12

// newAccountTree is nil if the accounts form no tree.
func newAccountTree(s *spec.Spec) *accountTree {
	if !s.HasAccountTree() {
		return nil
	}
	below := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(s.Accounts)) {
		if name != spec.Each {
			parent := s.Accounts[name].Parent
			below[parent] = append(below[parent], name)
		}
	}
	t := &accountTree{root: &accountNode{part: 1, whole: 1}, byName: map[string]*accountNode{}, size: 1}
	t.divide(s, t.root, below)
	return t
}

// divide gives the children of n their targets, and what is left by their shares.
func (t *accountTree) divide(s *spec.Spec, n *accountNode, below map[string][]string) {
	names := below[n.name]
	if len(names) == 0 && n != t.root {
		return
	}
	left, allShares, fewestShares := 1.0, 0.0, 1.0
	for _, name := range names {
		target, shares := claimOf(s, name)
		left -= target
		allShares += shares
		fewestShares = min(fewestShares, cmp.Or(shares, 1))
	}
	perShare := max(0, left) / cmp.Or(allShares, 1)
	for _, name := range names {
		target, shares := claimOf(s, name)
		child := t.grow(n, name, target+shares*perShare)
		n.children = append(n.children, child)
		t.byName[name] = child
		t.divide(s, child, below)
	}
	n.direct = t.grow(n, "", fewestShares*perShare)
}

func (t *accountTree) grow(parent *accountNode, name string, part float64) *accountNode {
	n := &accountNode{name: name, index: t.size, parent: parent, part: max(part, leastPart)}
	n.whole = parent.whole * n.part
	n.path = append(slices.Clip(parent.path), n)
	t.size++
	return n
}

// claimOf is an account's target as a fraction, or else its shares.
func claimOf(s *spec.Spec, name string) (target, shares float64) {
	own, each := s.Accounts[name], s.Accounts[spec.Each]
	if own.Shares > 0 {
		return 0, own.Shares
	}
	if percent := cmp.Or(own.Fairshare, each.Fairshare).Target; percent > 0 {
		return percent / 100, 0
	}
	return 0, cmp.Or(each.Shares, 1)
}

// leafOf is where an account's jobs count. All those without a declared account
// count together, so that inventing names gains nothing.
func (t *accountTree) leafOf(account string) *accountNode {
	n := cmp.Or(t.byName[account], t.root)
	return cmp.Or(n.direct, n)
}

// rollUp gives each node its usage. An account has at least that of those below it, which may be older than it is.
func (u *Shares) rollUp(t *accountTree) {
	u.byNode = make([]float64, t.size)
	var visit func(n *accountNode, recorded float64) float64
	visit = func(n *accountNode, recorded float64) float64 {
		below := 0.0
		for _, child := range n.children {
			subject := Subject{Account, child.name}
			used := visit(child, u.Used[subject])
			if used > 0 {
				u.Used[subject] = used
			}
			below += used
		}
		if n.direct != nil {
			u.byNode[n.direct.index] = max(0, recorded-below)
		}
		u.byNode[n.index] = max(recorded, below)
		return u.byNode[n.index]
	}
	visit(t.root, u.Total)
}

func (u *Shares) usedBy(n *accountNode) float64 {
	if u.byNode == nil {
		return 0
	}
	return u.byNode[n.index]
}

// percentOfParent is false if the parent has used nothing.
func (u *Shares) percentOfParent(n *accountNode) (float64, bool) {
	all := u.usedBy(n.parent)
	if all == 0 {
		return 0, false
	}
	return 100 * u.usedBy(n) / all, true
}

// Level is where an account stands among those of the same parent.
type Level struct {
	// Account is empty for the jobs that belong directly to the parent, or to no declared account.
	Account, Parent string
	Depth           int // 0 at the top
	// Target and Used are percentages of the parent, and ClusterTarget one of the cluster.
	Target, Used, ClusterTarget float64
}

func (u *Shares) levelOf(n *accountNode) Level {
	used, _ := u.percentOfParent(n)
	return Level{
		Account: n.name, Parent: n.parent.name, Depth: len(n.path) - 1,
		Target: 100 * n.part, Used: used, ClusterTarget: 100 * n.whole,
	}
}

// Level is false for an account that is in no tree.
func (u *Shares) Level(p *Policy, account string) (Level, bool) {
	if p.tree == nil || p.tree.byName[account] == nil {
		return Level{}, false
	}
	return u.levelOf(p.tree.byName[account]), true
}
