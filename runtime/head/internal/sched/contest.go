package sched

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// contest yields candidates in the order in which a pass takes them. It has three rounds.
//
// A lane is one user's jobs of one standing, and puts forward the one with the highest qsub -p. A class is the lanes
// of one standing; under equal shares it puts forward the job of the user whose turn it is. Those go by rank.
// Where accounts take turns, a user has a lane in each, and the account's turn comes before the user's.
// So neither -p nor a turn carries a job past one to which the site gave a higher priority.
type contest struct {
	pass    *pass
	classes heap[*entrant]
	// backlogsLead is as it was when the lanes were last ordered.
	backlogsLead bool
}

// entrant is a lane, or the lanes of an account or of a class. Entrants nest as the accounts do, so
// a start that moves an account's turn back moves one entrant at each level, and not all the account's lanes.
type entrant struct {
	// A lane has a key and candidates. Any other has members, and an account unless it is a class.
	laneKey
	candidates heap[candidate]
	account    *accountNode
	members    heap[*entrant]

	best *candidate
	turn turn
	// asOf is pass.turnsTaken when turn was worked out. Turns only move back, so an entrant
	// that is out of date stands too far ahead, and is looked at again before it wins.
	asOf int
}

type laneKey struct {
	standing float64
	user     string       // empty where the policy treats users alike
	leaf     *accountNode // nil unless accounts take turns
}

func (s *pass) laneOf(r *Request) laneKey {
	if x := &s.Cluster.waiting.index; x.named[User] || r.named[User] {
		return laneKey{r.standing, r.Credentials[User], r.leaf}
	}
	return laneKey{standing: r.standing}
}

func (s *pass) sortByLane(candidates []candidate) {
	slices.SortFunc(candidates, func(a, b candidate) int {
		x, y := s.laneOf(a.job.Request), s.laneOf(b.job.Request)
		return cmp.Or(cmp.Compare(x.standing, y.standing), strings.Compare(x.user, y.user),
			cmp.Compare(x.leaf.order(), y.leaf.order()))
	})
}

// newContest takes over ranked candidates, which are sorted by lane.
func (s *pass) newContest(candidates []candidate) *contest {
	all := make([]entrant, 0, len(candidates))
	lanes := make([]*entrant, 0, len(candidates))
	for len(candidates) > 0 {
		key, n := s.laneOf(candidates[0].job.Request), 1
		for n < len(candidates) && s.laneOf(candidates[n].job.Request) == key {
			n++
		}
		all = append(all, entrant{laneKey: key, candidates: newHeap(candidates[:n:n], (*candidate).beforeInLane)})
		lane := &all[len(all)-1]
		s.update(lane)
		lanes = append(lanes, lane)
		candidates = candidates[n:]
	}
	var classes []*entrant
	for class := range runsOf(lanes, func(lane *entrant) float64 { return lane.standing }) {
		// The accounts below one are numbered in a row.
		slices.SortStableFunc(class, func(a, b *entrant) int { return a.leaf.order() - b.leaf.order() })
		classes = append(classes, s.gather(nil, class))
	}
	byRank := func(a, b **entrant) bool { return (*a).best.before((*b).best) }
	return &contest{s, newHeap(classes, byRank), s.demands.backlogsLead()}
}

// runsOf yields the stretches of lanes that have the same key.
func runsOf[K comparable](lanes []*entrant, key func(*entrant) K) iter.Seq[[]*entrant] {
	return func(yield func([]*entrant) bool) {
		for len(lanes) > 0 {
			n := 1
			for n < len(lanes) && key(lanes[n]) == key(lanes[0]) {
				n++
			}
			if !yield(lanes[:n:n]) {
				return
			}
			lanes = lanes[n:]
		}
	}
}

// gather makes the entrant of an account's lanes, or with nil that of a class.
func (s *pass) gather(account *accountNode, lanes []*entrant) *entrant {
	members := lanes
	if lanes[0].leaf != account {
		depth := 0
		if account != nil {
			depth = len(account.path)
		}
		below := func(lane *entrant) *accountNode { return lane.leaf.path[depth] }
		members = nil
		for some := range runsOf(lanes, below) {
			members = append(members, s.gather(below(some[0]), some))
		}
	}
	e := &entrant{account: account, members: newHeap(members, func(a, b **entrant) bool { return (*a).before(*b) })}
	s.update(e)
	return e
}

func (e *entrant) isLane() bool { return e.members.before == nil }

func (e *entrant) empty() bool { return e.candidates.empty() && e.members.empty() }

func (e *entrant) before(o *entrant) bool {
	a, b := e.best, o.best
	if a.tier == ordinary && b.tier == ordinary && a.level == b.level {
		if order := e.turn.compare(&o.turn); order != 0 {
			return order < 0
		}
	}
	return a.before(b)
}

// update works out the best candidate and the turn of an entrant that is not empty.
func (s *pass) update(e *entrant) {
	e.asOf = s.turnsTaken
	if e.isLane() {
		e.best, e.turn = e.candidates.top(), s.turnOf(e.laneKey)
		return
	}
	first := s.firstOf(&e.members)
	e.best, e.turn = first.best, turn{place: first.turn.place, account: s.accountTurn(e.account)}
}

// firstOf is the top of a heap, once that is up to date. A start has moved its user's turn back in other lanes too.
func (s *pass) firstOf(entrants *heap[*entrant]) *entrant {
	for {
		first := *entrants.top()
		if first.asOf == s.turnsTaken {
			return first
		}
		s.update(first)
		entrants.sink(0)
	}
}

func (c *contest) empty() bool { return c.classes.empty() }

// first is the next candidate.
func (c *contest) first() candidate {
	if lead := c.pass.demands.backlogsLead(); lead != c.backlogsLead {
		c.backlogsLead = lead
		c.pass.reorder(&c.classes)
	}
	return *c.pass.firstOf(&c.classes).best
}

// replace puts candidates of the same lane in place of the first.
func (c *contest) replace(with ...candidate) { c.pass.replaceFirst(&c.classes, with) }

func (s *pass) replaceFirst(entrants *heap[*entrant], with []candidate) {
	e := *entrants.top()
	if e.isLane() {
		e.candidates.pop()
		for _, next := range with {
			e.candidates.push(next)
		}
	} else {
		s.replaceFirst(&e.members, with)
	}
	if e.empty() {
		entrants.pop()
		return
	}
	s.update(e)
	entrants.sink(0)
}

// reorder follows a change that may have moved any lane ahead.
func (s *pass) reorder(entrants *heap[*entrant]) {
	for _, e := range entrants.items {
		s.reorder(&e.members)
		s.update(e)
	}
	*entrants = newHeap(entrants.items, entrants.before)
}

// rest is the candidates that are left, with those of a lane, and of a class, together.
func (c *contest) rest() []candidate { return appendCandidates(nil, c.classes.items) }

func appendCandidates(candidates []candidate, entrants []*entrant) []candidate {
	for _, e := range entrants {
		candidates = append(candidates, e.candidates.items...)
		candidates = appendCandidates(candidates, e.members.items)
	}
	return candidates
}
