package history

import (
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// skimmedAtOnce is how many tables a skim reads before it looks at its effort again.
const skimmedAtOnce = 256

// Skim is Newest for a search that may have to look at millions of rows. It gives up after about effort glances
// at one. The blocks that it passes over do not count. next is where to go on, or nil if there are no more.
func (s Search) Skim(r store.Reader, limit, effort int) (rows []Row, next *api.PastCursor, err error) {
	sel := s.selection()
	stopAt := func(second int64) {
		sel.from = max(sel.from, second)
		next = &api.PastCursor{Ended: time.Unix(sel.from, 0), ID: job.NewID(0)} // before all that ended in that second
	}
	sel.mostAtOnce = skimmedAtOnce / len(shardsOf(s.Owners))
	sel.reached = func(h *head) {
		enough := sel.filter.effort > effort || len(rows) > limit && endedAfter(rows, h.Last) > limit
		if enough && h.Last < sel.to {
			stopAt(h.Last)
		}
	}
	err = sel.scan(r, func(row Row) {
		rows = append(rows, row)
		if len(rows) > 2*limit+blockRows {
			rows = newestOfEach(rows)
			rows = rows[:min(len(rows), limit+1)]
			stopAt(rows[len(rows)-1].Ended.Unix())
		}
	})
	rows = slices.DeleteFunc(newestOfEach(rows), func(row Row) bool { return row.Ended.Unix() < sel.from })
	if len(rows) > limit {
		rows = rows[:limit]
		next = &api.PastCursor{Ended: rows[limit-1].Ended, ID: rows[limit-1].ID}
	}
	return rows, next, err
}

func endedAfter(rows []Row, second int64) (n int) {
	for i := range rows {
		if rows[i].Ended.Unix() > second {
			n++
		}
	}
	return n
}
