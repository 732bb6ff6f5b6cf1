package sched

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/btree"
)

// index holds the oldest job of each cohort, so that a pass can find the few that matter without a look at the rest.
//
// Jobs that the policy treats alike, but for their size and age, form a family. Each family is a tree of branches.
type index struct {
	families *btree.BTreeG[family]
	// named is the kinds of credential that always part families. The others do only where a job's own limits or shares depend on them.
	named [kinds]bool
}

type family struct {
	standing float64
	names    Credentials
	leaf     *accountNode // as in laneKey
	likeness string
	root     *branch
}

// before keeps the families of one lane together, and the lanes of one class.
func (f family) before(o family) bool {
	if f.standing != o.standing {
		return f.standing < o.standing
	}
	if f.leaf != o.leaf {
		return f.leaf.order() < o.leaf.order()
	}
	return cmp.Or(slices.Compare(f.names[:], o.names[:]), strings.Compare(f.likeness, o.likeness)) < 0
}

func newIndex(named [kinds]bool) index {
	return index{btree.NewG(treeDegree, family.before), named}
}

func (x *index) clone() index { return index{x.families.Clone(), x.named} }

// names is the credentials that all of a request's family share. The others are empty.
func (x *index) names(r *Request) (names Credentials) {
	for kind := range kinds {
		if x.named[kind] || r.named[kind] {
			names[kind] = r.Credentials[kind]
		}
	}
	return names
}

func (x *index) familyOf(r *Request) family {
	f := family{standing: r.standing, names: x.names(r), leaf: r.leaf, likeness: r.likeness}
	if known, exists := x.families.Get(f); exists {
		return known
	}
	return f
}

// put makes j the oldest of its cohort. A job that cannot start under this policy is left out.
func (x *index) put(j *Job) {
	if !j.competes() {
		return
	}
	f := x.familyOf(j.Request)
	f.root = f.root.with(j)
	x.families.ReplaceOrInsert(f)
}

// drop removes j's cohort.
func (x *index) drop(j *Job) {
	if !j.competes() {
		return
	}
	f := x.familyOf(j.Request)
	f.root = f.root.without(j.Request)
	if f.root == nil {
		x.families.Delete(f)
	} else {
		x.families.ReplaceOrInsert(f)
	}
}

// Distinguish prepares the cluster for reservations that admit jobs by user, group or account.
// Without it passes decide the same, but look at each job that such a reservation shuts out.
func (c *Cluster) Distinguish(reservations []*Reservation) {
	for _, res := range reservations {
		for kind, names := range res.lists() {
			if len(names) > 0 {
				c.waiting.distinguish(Kind(kind))
			}
		}
	}
}
