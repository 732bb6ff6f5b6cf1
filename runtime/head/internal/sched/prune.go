package sched

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// This file rules out whole branches of the index. Each test may pass a branch of which no job
// can be served, but never fails one of which a job can. Room and allowances only shrink during
// a pass, so what is ruled out stays so.

// manyNodes is the size of a cluster from which remembering a failure costs less than repeating it.
const manyNodes = 64

// mayServe reports whether a job of the branch may start, preempt or be reserved. One that is only over a soft limit is set aside.
func (s *pass) mayServe(c candidate) bool {
	if s.depth == 0 && !c.job.Preemptor && c.branch.least.procs > s.idle {
		return false
	}
	s.probe = c.branch.smallest()
	r := &s.probe
	if b := s.overLimit(r); !s.tolerates(b) {
		if b.kind == job.RuleSoftLimit && !s.lenient {
			s.overSoft = append(s.overSoft, c)
		}
		return false
	}
	if _, capped := s.overCap(r); capped {
		return false
	}
	if s.depth > 0 {
		return !s.unreserved || s.mayReserve(r)
	}
	s.unneeded = s.leeway(c.branch)
	mayStart := s.mayStart(r)
	s.unneeded = 0
	return mayStart || r.Preemptor && !s.lenient && s.mayPreempt(r)
}

// mayReserve reports whether the nodes that are up might ever have room.
func (s *pass) mayReserve(r *Request) bool {
	return enoughPieces(r.chunks, r.partitions, s.Cluster.up, emptyNodes{s.Cluster})
}

// enoughPieces reports whether the nodes of some partition have room for each chunk by itself.
func enoughPieces(chunks []chunk, partitions []partition, nodes nodeSet, free supply) bool {
	fits := func(c *chunk, part nodeSet) bool {
		left := c.Count
		for node := range c.nodes.among(nodes) {
			if part.has(node) {
				left -= c.pieces(free, node, load{})
			}
			if left <= 0 {
				return true
			}
		}
		return false
	}
	return slices.ContainsFunc(partitions, func(part partition) bool {
		for i := range chunks {
			if !fits(&chunks[i], part.nodes) {
				return false
			}
		}
		return true
	})
}

// misfit is a request that found no room.
type misfit struct {
	chunks   []chunk
	walltime Time
}

// misfitKey is equal for the requests to which the nodes offer the same room.
type misfitKey struct {
	placement string
	names     Credentials
}

// misfits spares the families of other users a search that has failed.
type misfits map[misfitKey][]misfit

// maxMisfits bounds the list of one key, which each test reads.
const maxMisfits = 64

func (m misfits) covers(key misfitKey, chunks []chunk, walltime Time) bool {
	return slices.ContainsFunc(m[key], func(failed misfit) bool { return failed.walltime <= walltime && noLarger(failed.chunks, chunks) })
}

func (s *pass) noteMisfit(m misfits, key misfitKey, chunks []chunk, walltime Time) {
	if len(s.Cluster.nodes) >= manyNodes && len(m[key]) < maxMisfits {
		m[key] = append(m[key], misfit{chunks, walltime})
	}
}

// anyFits reports whether some job might fit on what is free now, however short it were and whoever owned it.
func (s *pass) anyFits() (found bool) {
	c, failed := s.Cluster, misfits{}
	fits := func(b *branch) bool {
		key := misfitKey{placement: b.oldest.placement}
		if b.least.procs > s.idle || failed.covers(key, b.chunks, 0) {
			return false
		}
		if enoughPieces(b.chunks, b.oldest.partitions, c.open, freeNow{c}) {
			return true
		}
		s.noteMisfit(failed, key, b.chunks, 0)
		return false
	}
	c.waiting.index.families.Ascend(func(f family) bool {
		found = f.root.contains(fits)
		return !found
	})
	return found
}

func (s *pass) mayStart(r *Request) bool {
	if r.Procs > s.idle {
		return false
	}
	key := misfitKey{placement: r.placement}
	if s.personal(r) {
		key.names = s.Cluster.waiting.index.names(r)
	}
	if s.misfits.covers(key, r.chunks, r.Walltime-s.unneeded) {
		return false
	}
	if s.mayFit(r, s.open) {
		return true
	}
	s.noteMisfit(s.misfits, key, r.chunks, r.Walltime)
	return false
}

// personal reports whether the room for a job may depend on more of its credentials than the queue.
func (s *pass) personal(r *Request) bool {
	return s.Cluster.private > 0 || s.privateClaims || r.access == singleUser || slices.ContainsFunc(s.reservations, (*Reservation).selective)
}

// mayPreempt reports whether the request might fit if every job that it may stop had gone.
func (s *pass) mayPreempt(r *Request) bool {
	key := stoppableKey{r.priorities[QOS], len(s.leaving)}
	if s.stoppable == nil || s.stoppableBy != key {
		s.stoppable, s.stoppableBy = map[*Run]bool{}, key
		for run := range s.Cluster.Runs() {
			if run.Stopping || s.leaving[run] || s.preempts(r, run) {
				s.stoppable[run] = true
			}
		}
	}
	if len(s.stoppable) == 0 {
		return false
	}
	s.gone = s.stoppable
	fits := s.mayFit(r, s.Cluster.up)
	s.gone = nil
	return fits
}

// stoppableKey is what the runs that a preemptor may stop depend on.
type stoppableKey struct {
	priority float64
	leaving  int
}

// mayFit gives the request the benefit of the doubt for each credential in which its family differs.
func (s *pass) mayFit(r *Request, nodes nodeSet) bool {
	x := &s.Cluster.waiting.index
	doubtful := func(res *Reservation) bool {
		for kind, names := range res.lists() {
			if len(names) > 0 && !x.named[kind] && !r.named[kind] {
				return true
			}
		}
		return false
	}
	s.probeWindow = s.window(r, s.now)
	w := &s.probeWindow
	w.closed = slices.DeleteFunc(w.closed, doubtful)
	w.anyUser = !x.named[User] && !r.named[User]
	if r.Reservation != "" {
		own := s.reservation(r.Reservation)
		if own == nil || !doubtful(own) && !own.holds(r, w.Span) {
			return false
		}
		nodes = nodes.and(own.nodes.or(s.policy.gres))
	}
	return enoughPieces(r.chunks, r.partitions, nodes, w)
}
