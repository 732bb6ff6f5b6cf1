package counts

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// member is a record's place in its class.
type member struct {
	place int64
	id    job.ID
}

func (a member) compare(b member) int {
	if a.place != b.place {
		return cmp.Compare(a.place, b.place)
	}
	return a.id.Compare(b.id)
}

func memberOf(j *job.Job) member {
	switch {
	case j.Phase == job.Complete:
		return member{-j.Ended.UnixNano(), j.ID}
	case j.Phase == job.Waiting && !j.Eligible.IsZero():
		return member{j.Eligible.UnixNano(), j.ID}
	}
	return member{math.MaxInt64, j.ID}
}

// page is some neighbouring members of a class. An item of the tree for each member would take three times the memory.
// Readers share the slice, so it is either appended to or replaced by a copy.
type page struct {
	class   Key
	first   member
	members []member
}

const pageSize = 32

func (a page) less(b page) bool {
	if a.class != b.class {
		return a.class < b.class
	}
	return a.first.compare(b.first) < 0
}

// pageOf is where a member belongs. It is empty if the class has none.
func (c Counts) pageOf(class Key, m member) (found page) {
	take := func(p page) bool {
		if p.class == class {
			found = p
		}
		return false
	}
	c.pages.DescendLessOrEqual(page{class: class, first: m}, take)
	if found.members == nil {
		c.pages.AscendGreaterOrEqual(page{class: class, first: m}, take)
	}
	return found
}

func (c Counts) putPage(class Key, members []member) {
	c.pages.ReplaceOrInsert(page{class, members[0], members})
}

func (c Counts) addMember(class Key, m member) {
	p := c.pageOf(class, m)
	i, _ := slices.BinarySearchFunc(p.members, m, member.compare)
	switch {
	case i == pageSize:
		c.putPage(class, []member{m})
		return
	case i == len(p.members):
		c.putPage(class, append(p.members, m))
		return
	case i == 0:
		c.pages.Delete(p)
	}
	members := slices.Concat(p.members[:i], []member{m}, p.members[i:])
	if len(members) > pageSize {
		c.putPage(class, slices.Clone(members[pageSize/2:]))
		members = slices.Clone(members[:pageSize/2])
	}
	c.putPage(class, members)
}

func (c Counts) removeMember(class Key, m member) {
	p := c.pageOf(class, m)
	i, found := slices.BinarySearchFunc(p.members, m, member.compare)
	if !found {
		return
	}
	if i == 0 {
		c.pages.Delete(p)
	}
	if len(p.members) > 1 {
		c.putPage(class, slices.Concat(p.members[:i], p.members[i+1:]))
	}
}

// Members yields the records of a class. Of waiting jobs the one that has been eligible longest comes first.
func (c Counts) Members(class Key) iter.Seq[job.ID] {
	return func(yield func(job.ID) bool) {
		c.pages.AscendGreaterOrEqual(page{class: class, first: member{place: math.MinInt64}}, func(p page) bool {
			return p.class == class && !slices.ContainsFunc(p.members, func(m member) bool { return !yield(m.id) })
		})
	}
}

// Finished yields the finished jobs, the latest first.
func (c Counts) Finished() iter.Seq[job.ID] {
	return c.Members(ClassOf(&job.Job{Phase: job.Complete}).Key)
}
