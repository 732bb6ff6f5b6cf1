package web

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/catalog"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	// listedAtOnce is about how many records are catalogued within quickEnough.
	listedAtOnce = 3000
	// classesAtOnce is about how many classes of waiting jobs are read in that time.
	classesAtOnce = 4000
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
