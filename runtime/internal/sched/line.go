package sched

import (
	"cmp"
	"iter"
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
}

func newLine() line {
	return line{
		jobs: btree.NewG(treeDegree, func(a, b *Job) bool {
			if a.Request != b.Request {
				if order := strings.Compare(a.key, b.key); order != 0 {
					return order < 0
				}
			}
			return a.compareAge(b) < 0
		}),
		heads: btree.NewG(treeDegree, func(a, b *Job) bool { return a.key < b.key }),
	}
}

func (l line) clone() line { return line{l.jobs.Clone(), l.heads.Clone()} }

// add makes j share its cohort's request, so that a million alike jobs hold one.
func (l line) add(j *Job) {
	head, exists := l.heads.Get(j)
	if exists {
		j.Request = head.Request
	}
	if !exists || j.compareAge(head) < 0 {
		l.heads.ReplaceOrInsert(j)
	}
	l.jobs.ReplaceOrInsert(j)
}

func (l line) remove(j *Job) bool {
	j, found := l.jobs.Delete(j)
	if !found {
		return false
	}
	if head, _ := l.heads.Get(j); head == j {
		if next := l.after(j); next != nil {
			l.heads.ReplaceOrInsert(next)
		} else {
			l.heads.Delete(j)
		}
	}
	return true
}

// after is the next oldest of j's cohort, or nil.
func (l line) after(j *Job) (next *Job) {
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

// shapes yields one job for each Request.fit, and leaps over the other cohorts that have it.
func (l line) shapes() iter.Seq[*Job] {
	return func(yield func(*Job) bool) {
		beyond := &Job{Request: new(Request)}
		for j, more := l.heads.Min(); more && yield(j); {
			beyond.key, more = j.fit+"\xff", false
			l.heads.AscendGreaterOrEqual(beyond, func(next *Job) bool {
				j, more = next, true
				return false
			})
		}
	}
}
