package web

import (
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
)

const (
	// quickEnough is the longest that a viewer should wait for what all viewers share.
	quickEnough = 40 * time.Millisecond
	// What is slower is made anew once it is this many times as old as it took, which bounds viewers' use of a processor.
	slowRest = 10
	// longestRest holds even if the last took long only because the server was busy, as it is at its start.
	longestRest = 45 * time.Second
	// Once it is older than that by so much, nobody has been watching, and it is no longer shown.
	abandonedAfter = 15 * time.Second
)

// shared keeps the last T that was made of a view, and how long that took.
type shared[T any] struct {
	mu       sync.Mutex
	last     *T
	began    time.Time
	cost     time.Duration
	renewing bool
}

func (c *shared[T]) rest() time.Duration { return min(slowRest*c.cost, longestRest) }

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

// await is get for a caller who can wait for the newer one.
func (c *shared[T]) await(view func() *state.View, build func(*state.View, time.Time) *T) *T {
	last, due := c.kept()
	if last == nil || due {
		return c.renew(view(), build)
	}
	return last
}

// ready never waits. It is nil if there is none that will do, until the next has been made.
func (c *shared[T]) ready(view func() *state.View, build func(*state.View, time.Time) *T) *T {
	c.mu.Lock()
	defer c.mu.Unlock()
	age, rest := time.Since(c.began), c.rest()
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

// release drops what nobody has been watching. Its view would keep in memory every job that has changed since.
func (c *shared[T]) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.renewing && time.Since(c.began) > c.rest()+abandonedAfter {
		c.last = nil
	}
}

// kept is the last one, if it will do. due tells one caller to renew it.
func (c *shared[T]) kept() (last *T, due bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	age, rest := time.Since(c.began), c.rest()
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
