package web

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

const (
	// SampleEvery is how often the server should call Sample.
	SampleEvery = 15 * time.Second
	// stalledAfter is how long a healthy server may go without storing a sample.
	stalledAfter = time.Minute
	// quickCensus is the longest that a viewer should wait for a census.
	quickCensus = 250 * time.Millisecond
)

// counter keeps the last census, and how the last sample fared.
type counter struct {
	mu     sync.Mutex
	last   *state.Census
	cost   time.Duration
	stored time.Time
	failed bool
}

// census is a new one while that is cheap, and otherwise the last sample's.
func (s *Site) census() *state.Census {
	c := &s.counter
	c.mu.Lock()
	last, cost := c.last, c.cost
	c.mu.Unlock()
	if last != nil && (cost > quickCensus || time.Since(last.Time) < 2*cost) {
		return last
	}
	return s.count()
}

func (s *Site) count() *state.Census {
	start := time.Now()
	census := s.view().Census(start)
	c := &s.counter
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last, c.cost = census, time.Since(start)
	return census
}

// Sample adds the present to the history of utilisation.
func (s *Site) Sample(commit func(store.Group) error) error {
	sample, err := state.Sample(s.store, s.count())
	if err == nil {
		err = commit(sample)
	}
	c := &s.counter
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failed = err != nil; !c.failed {
		c.stored = time.Now()
	}
	return err
}

// ailment is "" for a healthy server. A sample takes the way of a job, through
// the state machine into the store, so asking puts no load on either.
func (s *Site) ailment() string {
	c := &s.counter
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.failed:
		return "the server cannot store changes"
	case time.Since(c.stored) > stalledAfter:
		return "the server has stored nothing for " + span(time.Since(c.stored))
	}
	return ""
}

func (s *Site) health(w http.ResponseWriter, _ *http.Request) {
	if ailment := s.ailment(); ailment != "" {
		http.Error(w, ailment, http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
