package web

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/samples"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

const (
	// SampleEvery is how often the server should call Sample.
	SampleEvery = 15 * time.Second
	// stalledAfter is how long a healthy server may go without storing a sample.
	stalledAfter = time.Minute
	// quickSummary is the longest that a viewer should wait for a summary.
	quickSummary = 250 * time.Millisecond
)

// counter keeps the last summary, and how the last sample fared.
type counter struct {
	mu     sync.Mutex
	last   *query.Summary
	cost   time.Duration
	stored time.Time
	failed bool
}

// summary is a new one while that is cheap, and otherwise the last sample's.
func (s *Site) summary() *query.Summary {
	c := &s.counter
	c.mu.Lock()
	last, cost := c.last, c.cost
	c.mu.Unlock()
	if last != nil && (cost > quickSummary || time.Since(last.Time) < 2*cost) {
		return last
	}
	return s.count()
}

func (s *Site) count() *query.Summary {
	start := time.Now()
	summary := query.Summarize(s.view(), start)
	c := &s.counter
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last, c.cost = summary, time.Since(start)
	return summary
}

// Sample adds the present to the history of utilisation.
func (s *Site) Sample(commit func(store.Group) error) error {
	sample, err := samples.Add(s.store, s.count())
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
