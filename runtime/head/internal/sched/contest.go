package sched

import (
	"cmp"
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
	classes heap[class]
}

type class struct{ lanes heap[lane] }

type lane struct {
	laneKey
	turn       turn
	asOf       int // pass.turnsTaken when turn was worked out
	candidates heap[candidate]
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
	lanes := make([]lane, 0, len(candidates))
	for len(candidates) > 0 {
		key, n := s.laneOf(candidates[0].job.Request), 1
		for n < len(candidates) && s.laneOf(candidates[n].job.Request) == key {
			n++
		}
		lanes = append(lanes, lane{key, s.turnOf(key), s.turnsTaken, newHeap(candidates[:n:n], (*candidate).beforeInLane)})
		candidates = candidates[n:]
	}
	var classes []class
	for len(lanes) > 0 {
		n := 1
		for n < len(lanes) && lanes[n].standing == lanes[0].standing {
			n++
		}
		classes = append(classes, class{newHeap(lanes[:n], (*lane).before)})
		lanes = lanes[n:]
	}
	return &contest{s, newHeap(classes, (*class).before)}
}

func (l *lane) before(o *lane) bool {
	a, b := l.candidates.top(), o.candidates.top()
	if a.tier == ordinary && b.tier == ordinary && a.level == b.level {
		if order := l.turn.compare(&o.turn); order != 0 {
			return order < 0
		}
	}
	return a.before(b)
}

func (c *class) before(o *class) bool {
	return c.lanes.top().candidates.top().before(o.lanes.top().candidates.top())
}

func (c *contest) empty() bool { return c.classes.empty() }

// first is the next candidate. A start has moved its user's turn back, in other lanes too, so it checks that first.
func (c *contest) first() candidate {
	for {
		l := c.classes.top().lanes.top()
		if l.asOf == c.pass.turnsTaken {
			return *l.candidates.top()
		}
		c.update(l)
		c.reorder()
	}
}

// replace puts candidates of the same lane in place of the first.
func (c *contest) replace(with ...candidate) {
	l := c.classes.top().lanes.top()
	l.candidates.pop()
	for _, next := range with {
		l.candidates.push(next)
	}
	c.update(l)
	c.reorder()
}

func (c *contest) update(l *lane) {
	if l.asOf != c.pass.turnsTaken {
		l.turn, l.asOf = c.pass.turnOf(l.laneKey), c.pass.turnsTaken
	}
}

// reorder follows a change of the first lane.
func (c *contest) reorder() {
	lanes := &c.classes.top().lanes
	if lanes.top().candidates.empty() {
		lanes.pop()
	} else {
		lanes.sink(0)
	}
	if lanes.empty() {
		c.classes.pop()
	} else {
		c.classes.sink(0)
	}
}

// rest is the candidates that are left, with those of a lane, and of a class, together.
func (c *contest) rest() (candidates []candidate) {
	for _, class := range c.classes.items {
		for i := range class.lanes.items {
			candidates = append(candidates, class.lanes.items[i].candidates.items...)
		}
	}
	return candidates
}
