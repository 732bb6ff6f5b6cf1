package web

import (
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
)

// quickSummary is the longest that a viewer should wait for a summary.
const quickSummary = 250 * time.Millisecond

// summaryCache keeps the last summary, and how long it took to make.
type summaryCache struct {
	mu   sync.Mutex
	last *query.Summary
	cost time.Duration
}

// summary is a new one while that is cheap, and otherwise the last sample's.
func (s *Site) summary() *query.Summary {
	c := &s.cache
	c.mu.Lock()
	last, cost := c.last, c.cost
	c.mu.Unlock()
	if last != nil && (cost > quickSummary || time.Since(last.Time) < 2*cost) {
		return last
	}
	return s.summarize()
}

func (s *Site) summarize() *query.Summary {
	start := time.Now()
	summary := query.Summarize(s.view(), start)
	c := &s.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last, c.cost = summary, time.Since(start)
	return summary
}
