package web

import (
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/catalog"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	// quickEnough is the longest that a viewer should wait for what all viewers share.
	quickEnough = 40 * time.Millisecond
	// listedAtOnce is about how many records are catalogued in that time.
	listedAtOnce = 3000
	// classesAtOnce is about how many classes of waiting jobs are read in that time.
	classesAtOnce = 4000
	// What is slower is made anew once it is this many times as old as it took, which bounds viewers' use of a processor.
	slowRest = 10
	// Once it is older than that by so much, nobody has been watching, and it is no longer shown.
	abandonedAfter = 15 * time.Second
)

func (s *Site) summary() *query.Summary { return s.totals.get(s.view, query.Summarize) }

// quickSummary is nil while the first one of many classes is being made.
func (s *Site) quickSummary(v *state.View) *query.Summary {
	if hasManyClasses(v) {
		return s.totals.ready(s.view, query.Summarize)
	}
	return s.summary()
}

func hasManyClasses(v *state.View) bool {
	classes := 0
	for range v.Counts.Classes(job.Waiting) {
		classes++
	}
	return classes > classesAtOnce
}

// searchable is all the jobs of a view, ready to be searched.
type searchable struct {
	*state.View
	Time                                time.Time
	active, eligible, blocked, finished *catalog.List
}

// catalogued is nil while the first one of many jobs is being made.
func (s *Site) catalogued(v *state.View) *searchable {
	if recordsIn(v, job.Active)+recordsIn(v, job.Waiting)+recordsIn(v, job.Complete) <= s.listedAtOnce {
		return s.lists.get(s.view, catalogue)
	}
	return s.lists.ready(s.view, catalogue)
}

// recordsIn takes an array's waiting elements as one.
func recordsIn(v *state.View, phase job.Phase) (n int) {
	for class := range v.Counts.Classes(phase) {
		n += class.Records
	}
	return n
}

func catalogue(v *state.View, now time.Time) *searchable {
	q := query.ListAll(v, now)
	list := func(jobs []query.Counted) *catalog.List { return catalog.Of(jobs).Prepare() }
	return &searchable{v, now.In(v.LastPass.Policy.Zone), list(q.Active), list(q.Eligible), list(q.Blocked), list(q.Finished)}
}

// shared keeps the last T that was made of a view, and how long that took.
type shared[T any] struct {
	mu       sync.Mutex
	last     *T
	began    time.Time
	cost     time.Duration
	renewing bool
}

// get makes a new one while that is cheap. Otherwise it gives the last, and the page's next update has a newer one.
func (c *shared[T]) get(view func() *state.View, build func(*state.View, time.Time) *T) *T {
	last, due := c.kept()
	if last == nil {
		return c.renew(view(), build)
	}
	if due {
		go c.renew(view(), build) // it reads only a view, so nothing need wait for it
	}
	return last
}

// ready never waits. It is nil if there is none that will do, until the next has been made.
func (c *shared[T]) ready(view func() *state.View, build func(*state.View, time.Time) *T) *T {
	c.mu.Lock()
	defer c.mu.Unlock()
	age, rest := time.Since(c.began), slowRest*c.cost
	if c.renewing || c.last != nil && age <= rest {
		return c.last
	}
	if age > rest+abandonedAfter {
		c.last = nil
	}
	c.renewing = true
	go c.renew(view(), build)
	return c.last
}

// kept is the last one, if it will do. due tells one caller to renew it.
func (c *shared[T]) kept() (last *T, due bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	age, rest := time.Since(c.began), slowRest*c.cost
	if c.last == nil || c.cost <= quickEnough && age >= 2*c.cost || age > rest+abandonedAfter && !c.renewing {
		return nil, false
	}
	due = age > rest && !c.renewing
	c.renewing = c.renewing || due
	return c.last, due
}

func (c *shared[T]) renew(v *state.View, build func(*state.View, time.Time) *T) *T {
	began := time.Now()
	made := build(v, began)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.renewing = false
	if c.last == nil || c.began.Before(began) {
		c.last, c.began, c.cost = made, began, time.Since(began)
	}
	return made
}
