package web

import (
	"strconv"

	"github.com/torsion-hpc/torsion/runtime/head/internal/catalog"
	"github.com/torsion-hpc/torsion/runtime/head/internal/counts"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// cheaperUnranked is how many active or finished records cost as much to list as one that waits.
const cheaperUnranked = 5

// withoutWaiting stands in for the catalogue while that is being made. It has the lists that are quick to make.
func (s *Site) withoutWaiting(v visit) *searchable {
	c := &searchable{View: v.view, Time: v.now.In(v.view.LastPass.Policy.Zone)}
	most := cheaperUnranked * s.listedAtOnce
	if recordsIn(v.view, job.Active) <= most {
		var active []query.Counted
		for _, record := range query.OfClasses(v.view, job.Active, func(counts.Class) bool { return true }) {
			active = append(active, query.Counted{Job: record, Count: 1})
		}
		c.active = catalog.Of(active)
	}
	if recordsIn(v.view, job.Complete) <= most {
		c.finished = catalog.Of(query.Finished(v.view))
	}
	return c
}

// firstWaiting is the first page of each list. Both are nil where only the catalogue will do.
func firstWaiting(v visit, f catalog.Filter) (eligible, blocked *query.Beginning) {
	page, _ := strconv.Atoi(v.FormValue("page"))
	if f.Terms != nil || page > 1 || hasManyClasses(v.view) {
		return nil, nil
	}
	return query.FirstWaiting(v.view, v.now, rowsPerPage, func(j *job.Job, rule job.Rule) bool {
		return f.Admits(j) && (f.Rule == "" || f.Rule == rule)
	})
}
