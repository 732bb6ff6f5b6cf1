package web

import (
	"maps"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

const (
	// maxForEstimate is the longest line that is played forward for a start time.
	maxForEstimate = 1000
	// estimateEffort is how much of that a page does itself, as sched.Allowance counts it. A longer play is made in the background.
	estimateEffort = 200_000
	// The result of that is renewed once it is estimateFresh old, and shown until estimateStale.
	estimateFresh = 20 * time.Second
	estimateStale = time.Minute
)

// outlook is why a job waits, and until when.
type outlook struct {
	api.Outlook
	// Estimating says that the estimate is yet to come.
	Estimating bool
}

func (s *Site) outlook(v visit, j *job.Job) (outlook, error) {
	described := query.Describe(v.view, v.now, j)[0]
	if !described.Reserved {
		totals := s.quickSummary(v.view)
		if totals == nil || totals.EligibleRecords > maxForEstimate {
			return outlook{api.Outlook{ScheduledJob: described}, totals == nil}, nil
		}
	}
	caller := v.viewer.asks()
	allowance := &sched.Allowance{Left: s.estimateEffort}
	quick, err := query.OutlookWithin(v.view, caller, j.ID, v.now, allowance)
	if err != nil || !allowance.Exceeded {
		return outlook{Outlook: quick}, err
	}
	quick.Estimate = s.estimates.get(estimated{j.ID, j.Resources}, func() *api.Estimate {
		whole, _ := query.Outlook(v.view, caller, j.ID, v.now) // the same view has just had no error
		return whole.Estimate
	})
	return outlook{quick, quick.Estimate == nil}, nil
}

// estimated is a job with its request, so that one that is altered gets a new estimate.
type estimated struct {
	id        job.ID
	resources resource.List
}

type datedEstimate struct {
	estimate *api.Estimate
	made     time.Time
}

// slowEstimates makes one at a time and rests in between, which bounds viewers' use of a processor.
type slowEstimates struct {
	mu        sync.Mutex
	known     map[estimated]datedEstimate
	busy      bool
	restUntil time.Time
}

// get never waits. It is nil if there is none yet, and the page's next update asks again.
func (e *slowEstimates) get(key estimated, play func() *api.Estimate) *api.Estimate {
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.known, func(_ estimated, d datedEstimate) bool { return time.Since(d.made) > estimateStale })
	last := e.known[key]
	if time.Since(last.made) > estimateFresh && !e.busy && time.Now().After(e.restUntil) {
		e.busy = true
		go e.renew(key, play) // it reads only a view, so nothing need wait for it
	}
	return last.estimate
}

func (e *slowEstimates) renew(key estimated, play func() *api.Estimate) {
	const rest = 3 // times what it took
	began := time.Now()
	estimate := play()
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.known == nil {
		e.known = map[estimated]datedEstimate{}
	}
	e.known[key] = datedEstimate{estimate, began}
	e.busy = false
	e.restUntil = time.Now().Add(rest * time.Since(began))
}
