package web

import (
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/catalog"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
)

const (
	// quickSummary is the longest that a viewer should wait for a summary.
	quickSummary = 40 * time.Millisecond
	// A slower one is made anew once it is this many times as old as it took, which bounds viewers' use of a processor.
	slowSummaryRest = 10
)

// cataloguedSummary has its sub-queues ready to be searched.
type cataloguedSummary struct {
	*query.Summary
	active, eligible, blocked, finished *catalog.List
}

// summaryCache keeps the last summary, and how long it took to make.
type summaryCache struct {
	mu       sync.Mutex
	last     *cataloguedSummary
	cost     time.Duration
	renewing bool
}

func (s *Site) summary() *query.Summary { return s.catalogued().Summary }

// catalogued is a new one while that is cheap. Otherwise it is the last, and the page's next update has a newer one.
func (s *Site) catalogued() *cataloguedSummary {
	if last := s.keptSummary(); last != nil {
		return last
	}
	return s.summarizeView(s.view())
}

func (s *Site) keptSummary() *cataloguedSummary {
	c := &s.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.last == nil {
		return nil
	}
	age := time.Since(c.last.Time)
	if c.cost <= quickSummary && age >= 2*c.cost {
		return nil
	}
	if age > slowSummaryRest*c.cost && !c.renewing {
		c.renewing = true
		go s.summarizeView(s.view()) // it reads only a view, so nothing need wait for it
	}
	return c.last
}

func (s *Site) summarize() *query.Summary { return s.summarizeView(s.view()).Summary }

func (s *Site) summarizeView(view *state.View) *cataloguedSummary {
	start := time.Now()
	summary := &cataloguedSummary{Summary: query.Summarize(view, start)}
	summary.active = catalog.Of(summary.Active).Prepare()
	summary.eligible = catalog.Of(summary.Eligible).Prepare()
	summary.blocked = catalog.Of(summary.Blocked).Prepare()
	summary.finished = catalog.Of(summary.Finished).Prepare()
	c := &s.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	c.renewing = false
	if c.last == nil || c.last.Time.Before(summary.Time) {
		c.last, c.cost = summary, time.Since(start)
	}
	return summary
}
