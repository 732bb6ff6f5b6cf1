package sched

import "cmp"

// heldAhead is for how long what an account holds counts as used already. Without it one account
// would get all that comes free at one moment, since its usage grows only afterwards.
const heldAhead Time = 3600

// accountTurn is where a job's account stands at one level of the tree. The lower goes first.
type accountTurn struct {
	// burden is usage over share.
	burden float64
	// index breaks a tie, so that what lies below two accounts is never compared.
	index int
}

func (a accountTurn) compare(b accountTurn) int {
	return cmp.Or(cmp.Compare(a.burden, b.burden), cmp.Compare(a.index, b.index))
}

// accountTurn takes nil for the whole cluster.
func (s *pass) accountTurn(n *accountNode) accountTurn {
	if n == nil {
		return accountTurn{}
	}
	ahead := float64(min(heldAhead, max(1, Time(s.policy.Scheduler.Fairshare.Window))))
	held := s.Cluster.equivalents(s.Cluster.heldByAccount[n].plus(s.givenToAccount[n]))
	// The extra second puts the larger share first among accounts that have used nothing.
	return accountTurn{(s.Usage.usedBy(n) + held*ahead + 1) / n.part, n.index}
}

// order is a number for sorting by leaf, which may be nil.
func (n *accountNode) order() int {
	if n == nil {
		return 0
	}
	return n.index
}

// accountLoads is what each node of the tree has, those below it included.
type accountLoads map[*accountNode]load

func (loads accountLoads) add(leaf *accountNode, amount load) {
	for _, n := range leaf.path {
		loads[n] = loads[n].plus(amount)
		if loads[n] == (load{}) {
			delete(loads, n)
		}
	}
}

// Levels is where a job's account and those above it stand, from the top. It is empty unless accounts take turns.
func (p Ranking) Levels(j *Job) []Level {
	if j.leaf == nil {
		return nil
	}
	levels := make([]Level, len(j.leaf.path))
	for i, n := range j.leaf.path {
		levels[i] = p.pass.Usage.levelOf(n)
	}
	return levels
}
