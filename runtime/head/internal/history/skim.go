package history

import (
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Skim is Newest for a search whose Also may pass over millions of rows. It gives up after about effort of them.
// next is where to go on, or nil if there are no more.
func (s Search) Skim(r store.Reader, limit, effort int) (rows []Row, next *api.PastCursor, err error) {
	also := s.Also
	s.Also = nil
	sel := s.selection()
	stopAt := func(ended time.Time) {
		sel.from = max(sel.from, ended.Unix())
		next = &api.PastCursor{Ended: time.Unix(sel.from, 0), ID: job.NewID(0)} // before all that ended in that second
	}
	err = sel.scan(r, func(row Row) {
		effort--
		if effort == 0 {
			stopAt(row.Ended)
		}
		if also != nil && !also(&row) {
			return
		}
		rows = append(rows, row)
		if len(rows) > limit+blockRows {
			rows = newestOfEach(rows)
			rows = rows[:min(len(rows), limit+1)]
			stopAt(rows[len(rows)-1].Ended)
		}
	})
	rows = slices.DeleteFunc(newestOfEach(rows), func(row Row) bool { return row.Ended.Unix() < sel.from })
	if len(rows) > limit {
		rows = rows[:limit]
		next = &api.PastCursor{Ended: rows[limit-1].Ended, ID: rows[limit-1].ID}
	}
	return rows, next, err
}
