package sched

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// This file keeps a job on several nodes within one of the site's node sets.

// locality is the sets within which some kinds of node set all hold: one switch and one CPU model, say.
type locality struct {
	kinds string
	sets  []nodeSet // with the nodes that stand for licences
	hosts int       // as in Policy
	// groupsOf numbers, for each host, the sets that it is in. One that is in none has a number to itself.
	groupsOf [][]int
	groups   int
	// wait is how much later a job may start for it, which is the least of its kinds'.
	wait Time
}

// readNodeSets intersects the kinds, from that which is worth the longest wait. A job gives up the last one first.
func (p *Policy) readNodeSets() {
	patience := func(kind string) Time {
		if p.NodeSets[kind].Required {
			return Never
		}
		return Time(p.NodeSets[kind].Wait)
	}
	kinds := slices.Sorted(maps.Keys(p.NodeSets))
	slices.SortStableFunc(kinds, func(a, b string) int { return cmp.Compare(patience(b), patience(a)) })
	sets := []nodeSet{p.compute}
	for i, kind := range kinds {
		sets = p.partBy(sets, p.NodeSets[kind].Properties)
		l := &locality{kinds: strings.Join(kinds[:i+1], " and "), sets: sets, hosts: p.hosts, wait: patience(kind)}
		l.numberGroups()
		if p.NodeSets[kind].Required {
			p.required = l
		} else {
			p.preferred = slices.Insert(p.preferred, 0, l)
		}
	}
}

func (p *Policy) partBy(sets []nodeSet, properties []string) (parts []nodeSet) {
	for _, set := range sets {
		for _, property := range properties {
			having := p.properties[property]
			if having == nil {
				continue
			}
			if part := set.and(having); part.count() > 0 {
				parts = append(parts, part.or(p.gres))
			}
		}
	}
	return parts
}

func (l *locality) numberGroups() {
	l.groupsOf, l.groups = make([][]int, l.hosts), len(l.sets)
	for i, set := range l.sets {
		for node := range set.all() {
			if node < l.hosts {
				l.groupsOf[node] = append(l.groupsOf[node], i)
			}
		}
	}
	for node, groups := range l.groupsOf {
		if groups == nil {
			l.groupsOf[node] = []int{l.groups}
			l.groups++
		}
	}
}

// setCount is a pieceCount's sums for each group of a locality. Without one it counts nothing, and always suffices.
type setCount struct {
	*locality
	sums []int // by chunk, then group
}

func newSetCount(r *Request) setCount {
	if r.locality == nil {
		return setCount{}
	}
	return setCount{r.locality, make([]int, len(r.chunks)*r.locality.groups)}
}

func (c setCount) add(chunk, node, pieces int) {
	if c.locality == nil || node >= c.hosts {
		return
	}
	for _, group := range c.groupsOf[node] {
		c.sums[chunk*c.groups+group] += pieces
	}
}

// suffices reports whether some group has enough pieces of every chunk.
func (c setCount) suffices(chunks []chunk) bool {
	if c.locality == nil {
		return true
	}
	for group := range c.groups {
		enough := true
		for i := 0; i < len(chunks) && enough; i++ {
			enough = c.sums[i*c.groups+group] >= chunks[i].Count || chunks[i].isLicence()
		}
		if enough {
			return true
		}
	}
	return false
}

// holds reports whether the portions are on one host, or in one set. The nil locality holds any.
func (l *locality) holds(portions []portion) bool {
	if l == nil || l.hostCount(portions) < 2 {
		return true
	}
	return slices.ContainsFunc(l.sets, func(set nodeSet) bool {
		return !slices.ContainsFunc(portions, func(p portion) bool { return !set.has(p.node) })
	})
}

func (l *locality) hostCount(portions []portion) int {
	n := 0
	for _, p := range portions {
		n += int(count(p.node < l.hosts))
	}
	return n
}

// within is the request, confined to one of those sets. With nil it may go anywhere.
func (r *Request) within(l *locality) *Request {
	confined := *r
	confined.locality = l
	return &confined
}

// localize improves on a start that has room: it is the earliest in the tightest locality that is worth its wait,
// or else the same. The wait counts from when the job could start otherwise, so it does not depend on the job's age.
func (t *timeline) localize(r *Request, at Time, portions []portion) (*Request, Time, []portion) {
	for _, l := range t.policy.preferred {
		if l.hostCount(portions) < 2 {
			break
		}
		confined := r.within(l)
		if l.holds(portions) {
			return confined, at, portions
		}
		later, inSet := t.earliestUntil(confined, at, at+l.wait)
		if inSet != nil {
			return confined, later, inSet
		}
	}
	return r, at, portions
}

// whyAwaitsSet has no rule unless a job that has room now does better to wait for a node set.
func (t *timeline) whyAwaitsSet(r *Request, portions []portion) job.Reason {
	confined, at, inSet := t.localize(r, t.now, portions)
	if at == t.now {
		return job.Reason{}
	}
	why := job.Reason{Rule: job.RuleNodeSet, Subject: confined.locality.kinds, From: t.policy.Date(at)}
	return t.policy.withNodes(why, t.policy.nodesOf(inSet).and(t.policy.compute))
}

// widerThanSets finds a job that would fit but for the node sets that the site requires.
func (c *Cluster) widerThanSets(r *Request) error {
	if r.locality == nil || !c.fitsEmpty(r.within(nil), c.policy.offering) {
		return nil
	}
	return fmt.Errorf("a job on several nodes stays within one node set (%s), and none can hold it", r.locality.kinds)
}
