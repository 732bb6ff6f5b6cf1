package web

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/samples"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"
)

const (
	// SampleEvery is how often the server should call Sample.
	SampleEvery = 15 * time.Second
	// stalledAfter is how long a healthy server may go without storing a sample.
	stalledAfter = time.Minute
)

// lastSample is how the storing of samples has fared.
type lastSample struct {
	mu     sync.Mutex
	stored time.Time
	failed bool
}

// Sample adds the present to the history of utilisation.
func (s *Site) Sample(commit func(store.Group) error) error {
	s.lists.release()
	sample, err := samples.Add(s.store, s.totals.await(s.view, query.Summarize), time.Now())
	if err == nil {
		err = commit(sample)
	}
	c := &s.sample
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failed = err != nil
	if !c.failed {
		c.stored = time.Now()
	}
	return err
}

// trouble is "" for a healthy server. A sample takes the way of a job, through
// the state machine into the store, so asking puts no load on either.
func (s *Site) trouble() string {
	c := &s.sample
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.failed:
		return "the server cannot store changes"
	case time.Since(c.stored) > stalledAfter:
		return "the server has stored nothing for " + format.Span(time.Since(c.stored))
	}
	return ""
}

func (s *Site) health(w http.ResponseWriter, _ *http.Request) {
	if trouble := s.trouble(); trouble != "" {
		http.Error(w, trouble, http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
