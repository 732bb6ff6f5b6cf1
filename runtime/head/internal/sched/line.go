package sched

import (
	"cmp"
	"math"
	"strings"

	"github.com/google/btree"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// Job is a waiting job, or the waiting elements of an array. It never changes once added.
type Job struct {
	ID job.ID
	*Request
	// Since is when it began to age. Place orders jobs of equal priority and age.
	Since Time
	Place int64
	// Copies is how many may start: 1, or what an array's slot limit leaves.
	Copies int
	// Admitted says that it has been within the limits on eligible jobs before, and so keeps its age.
	Admitted bool
	// Returning is set for a requeued job that cannot start yet, because its output is on its
	// way. Until then it may hold a reservation, so that younger jobs do not slip past it.
	Returning Time
}

func (j *Job) compareAge(o *Job) int {
	if j.Since != o.Since {
		return cmp.Compare(j.Since, o.Since)
	}
	return cmp.Or(cmp.Compare(j.Place, o.Place), j.ID.Compare(o.ID))
}

const treeDegree = 16

// line is waiting jobs by cohort, and within each by age.
type line struct {
	jobs  *btree.BTreeG[*Job]
	heads *btree.BTreeG[*Job] // the oldest of each cohort
	index index
	byAge *btree.BTreeG[*Job] // the heads again, if the policy has a maxWait
}

func newLine(named [kinds]bool, byAge bool) line {
	l := line{
		jobs: btree.NewG(treeDegree, func(a, b *Job) bool {
			if a.Request != b.Request {
				if order := strings.Compare(a.key, b.key); order != 0 {
					return order < 0
				}
			}
			return a.compareAge(b) < 0
		}),
		heads: btree.NewG(treeDegree, func(a, b *Job) bool { return a.key < b.key }),
		index: newIndex(named),
	}
	if byAge {
		l.byAge = btree.NewG(treeDegree, func(a, b *Job) bool { return a.compareAge(b) < 0 })
	}
	return l
}

func (l *line) clone() line {
	o := line{jobs: l.jobs.Clone(), heads: l.heads.Clone(), index: l.index.clone()}
	if l.byAge != nil {
		o.byAge = l.byAge.Clone()
	}
	return o
}

// add makes j share its cohort's request, so that a million alike jobs hold one.
func (l *line) add(j *Job) {
	head, exists := l.heads.Get(j)
	if exists {
		j.Request = head.Request
	}
	if !exists || j.compareAge(head) < 0 {
		l.replaceHead(head, j)
	}
	l.jobs.ReplaceOrInsert(j)
}

func (l *line) remove(j *Job) bool {
	j, found := l.jobs.Delete(j)
	if !found {
		return false
	}
	if head, _ := l.heads.Get(j); head == j {
		l.replaceHead(j, l.after(j))
	}
	return true
}

// replaceHead changes the oldest job of a cohort. old is nil for a new cohort, and next for one that is gone.
func (l *line) replaceHead(old, next *Job) {
	if l.byAge != nil && old != nil {
		l.byAge.Delete(old)
	}
	if next == nil {
		l.heads.Delete(old)
		l.index.drop(old)
		return
	}
	l.heads.ReplaceOrInsert(next)
	l.index.put(next)
	if l.byAge != nil {
		l.byAge.ReplaceOrInsert(next)
	}
}

// distinguish parts the families by one more kind of credential.
func (l *line) distinguish(kind Kind) {
	named := l.index.named
	if named[kind] {
		return
	}
	named[kind] = true
	l.index = newIndex(named)
	l.heads.Ascend(func(j *Job) bool {
		l.index.put(j)
		return true
	})
}

// after is the next oldest of j's cohort, or nil.
func (l *line) after(j *Job) (next *Job) {
	l.jobs.AscendGreaterOrEqual(j, func(o *Job) bool {
		if o.ID == j.ID {
			return true
		}
		if o.key == j.key {
			next = o
		}
		return false
	})
	return next
}

// firstSince is the earliest Since of a head that is later than t, or Never. It needs byAge.
func (l *line) firstSince(t Time) Time {
	first := Never
	l.byAge.AscendGreaterOrEqual(&Job{Since: t + 1, Place: math.MinInt64}, func(j *Job) bool {
		first = j.Since
		return false
	})
	return first
}
