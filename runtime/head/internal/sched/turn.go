package sched

import (
	"cmp"
	"math"
	"slices"
)

// turn orders accounts that take turns, and users under equal shares. The lower goes first, field by field.
type turn struct {
	// place is that of the user's job among those for which nodes are draining, or noPlace.
	place int
	// account is set for an account, and the rest for a user.
	account accountTurn
	group   group // under responsive
	// held is the processor equivalents that the user has, with what the pass has started and reserved.
	held float64
	// served is when the user's last job ended.
	served Time
}

const noPlace = math.MaxInt

func (t *turn) compare(o *turn) int {
	return cmp.Or(cmp.Compare(t.place, o.place), t.account.compare(o.account),
		cmp.Compare(t.group, o.group), cmp.Compare(t.held, o.held), cmp.Compare(t.served, o.served))
}

func (s *pass) turnOf(l laneKey) turn {
	if !s.policy.takesTurns() {
		return turn{}
	}
	t := turn{place: noPlace}
	if place, kept := s.places[l]; kept {
		t.place = place
	}
	if !s.policy.equalShares {
		return t
	}
	if s.policy.isResponsive() {
		t.group = s.groupInTurn(l.user)
		if t.group != heavyUser {
			return t
		}
	}
	t.held = s.heldBy(l.user)
	if record := s.Usage.Past[Subject{User, l.user}]; record != nil {
		t.served = record.Last
	}
	return t
}

// heldBy is the processor equivalents that a user has, with what the pass has started and reserved.
func (s *pass) heldBy(user string) float64 {
	return s.Cluster.equivalents(s.Cluster.held[user].plus(s.given[user]))
}

// holding is what a portion counts for in its user's share: a node that is not shared counts whole.
func (c *Cluster) holding(r *Request, p portion) load {
	switch {
	case p.node >= c.policy.hosts:
		return load{}
	case r.access == singleJob:
		p.procs = max(p.procs, c.nodes[p.node].Procs)
	}
	return p.load
}

func (c *Cluster) addHeld(r *Request, amount load) {
	if r.leaf != nil {
		c.heldByAccount.add(r.leaf, amount)
	}
	if !c.policy.equalShares {
		return
	}
	user := r.Credentials[User]
	c.held[user] = c.held[user].plus(amount)
	if c.held[user] == (load{}) {
		delete(c.held, user)
	}
}

// takeTurn counts what a job has been given, now or by a reservation, against its user and accounts.
func (s *pass) takeTurn(r *Request, portions []portion) {
	var amount load
	for _, p := range portions {
		amount = amount.plus(s.Cluster.holding(r, p))
	}
	s.give(r, amount)
}

func (s *pass) give(r *Request, amount load) {
	if !s.policy.takesTurns() {
		return
	}
	if s.given == nil {
		s.given = map[string]load{}
		s.givenToAccount = accountLoads{}
	}
	if r.leaf != nil {
		s.givenToAccount.add(r.leaf, amount)
	}
	s.given[r.Credentials[User]] = s.given[r.Credentials[User]].plus(amount)
	s.turnsTaken++
	delete(s.places, s.laneOf(r))
}

// readPlaces finds the lanes that keep their turn from the last pass.
func (s *pass) readPlaces() {
	s.places = map[laneKey]int{}
	for place, p := range slices.Backward(s.Promises) {
		if !p.Turn {
			continue
		}
		if j, waits := s.Cluster.waiting.jobs.Get(p.Job); waits {
			s.places[s.laneOf(j.Request)] = place
		}
	}
}

// keepsTurn reports whether a job that is about to get a reservation keeps its turn until it starts: it does once
// processors have stood idle for it. Otherwise whoever held less for a moment would take them, and a wide job would starve.
func (s *pass) keepsTurn(j *Job, portions []portion) bool {
	if !s.policy.takesTurns() {
		return false
	}
	if _, kept := s.places[s.laneOf(j.Request)]; kept {
		return true
	}
	if s.policy.isResponsive() && !s.policy.accountTurns && s.userGroup(j.Credentials[User]) != heavyUser {
		return false // it took no turn, and its age protects it
	}
	return slices.ContainsFunc(portions, func(p portion) bool {
		if p.node >= s.policy.hosts || s.idleOn(p.node) == 0 {
			return false
		}
		for a := range p.named.All() {
			if s.amountAt(p.node, a.Name, s.now) <= 0 {
				return false
			}
		}
		return true
	})
}

// Turn is where a job's user stands under equal shares.
type Turn struct {
	// Held is the processor equivalents of the user's running jobs.
	Held float64
	// Served is when the user's last job ended, or 0.
	Served Time
	// Kept says that the user goes first whatever they hold, because nodes are draining for one of their jobs.
	Kept bool
	// Heavy says that, under responsive, the user goes after those who take no turns.
	Heavy bool
}

// Turn is false if the user takes no turns under this policy.
func (p Ranking) Turn(j *Job) (Turn, bool) {
	s := p.pass
	t := s.turnOf(s.laneOf(j.Request))
	if t.group == overdueBacklog {
		t.held = s.heldBy(j.Credentials[User])
	}
	heavy := t.group != lightUser
	return Turn{t.held, t.served, t.place != noPlace, heavy}, s.policy.equalShares && (heavy || !s.policy.isResponsive())
}

// OwnPriority is the job's qsub -p if that orders its user's jobs only, and otherwise 0.
func (r *Request) OwnPriority() int { return r.own }
