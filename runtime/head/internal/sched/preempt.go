package sched

import (
	"cmp"
	"slices"
	"sort"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// preempts reports whether r may stop the run. The flags decide, not the priorities;
// only between two preemptors does the QOS count, or they would stop each other for ever.
func (s *pass) preempts(r *Request, run *Run) bool {
	if !run.Preemptee || run.Stopping || run.Suspended != 0 || s.leaving[run] {
		return false
	}
	return !run.Preemptor || run.priorities[QOS] < r.priorities[QOS]
}

// loss is the work that stopping the runs throws away or holds up.
func (s *pass) loss(runs ...*Run) (sum float64) {
	for _, run := range runs {
		sum += float64(run.Procs) * float64(run.worked(s.now)+1)
	}
	return sum
}

// preempt holds processors for j from now on, and stops whatever jobs that takes.
// It stops none unless j can start once they have gone.
func (s *pass) preempt(j *Job) bool {
	if s.leaving == nil {
		s.leaving = map[*Run]bool{}
		for run := range s.Cluster.Runs() {
			if run.Stopping {
				s.leaving[run] = true
			} else if run.Preemptee {
				s.preemptees = append(s.preemptees, run)
			}
		}
		slices.SortStableFunc(s.preemptees, func(a, b *Run) int { return cmp.Compare(s.loss(a), s.loss(b)) })
	}
	victims, portions := s.makeRoomNearby(j.Request)
	if portions == nil || !s.tolerates(s.overLimitOn(j.Request, portions)) {
		return false
	}
	for _, run := range victims {
		s.leaving[run] = true
	}
	if len(victims) > 0 {
		s.plan.Preemptions = append(s.plan.Preemptions, Preemption{j, victims})
	}
	grace, held := s.graceOn(portions, s.leavers()), *j
	held.Request = j.delayed(grace)
	s.book(&held, s.now, portions)
	s.plan.Reserved[len(s.plan.Reserved)-1].Grace = grace
	s.takeTurn(j.Request, portions)
	s.plan.Promises = append(s.plan.Promises, Promise{Job: j, Preempted: true})
	return true
}

// hasPreempted reports whether others have been stopped for the job.
func (s *pass) hasPreempted(j *Job) bool {
	return slices.ContainsFunc(s.Promises, func(p Promise) bool { return p.Preempted && p.Job.ID == j.ID })
}

// makeRoomNearby prefers the tightest locality in which room can be made.
func (s *pass) makeRoomNearby(r *Request) ([]*Run, []portion) {
	if r.Procs == 1 || len(s.policy.preferred) == 0 {
		return s.makeRoom(r)
	}
	for _, l := range s.policy.preferred {
		if victims, portions := s.makeRoom(r.within(l)); portions != nil {
			return victims, portions
		}
	}
	if s.place(r, s.now, s.open) != nil { // it has room, and waits only for a set
		return nil, nil
	}
	return s.makeRoom(r)
}

// makeRoom is the jobs to stop besides those that are leaving anyway, and where the job then goes.
func (s *pass) makeRoom(r *Request) ([]*Run, []portion) {
	if portions := s.placeWithout(r, nil, s.Cluster.up); portions != nil {
		return nil, portions
	}
	if r.locality != nil && s.place(r, s.now, s.open) != nil { // it has room, and waits only for a tighter set
		return nil, nil
	}
	victims, portions := s.chooseVictims(r)
	if portions == nil {
		return nil, nil
	}
	// The job starts after the grace time, when it may no longer end before a reservation.
	grace := s.graceOn(portions, victims)
	if grace > 0 && s.placeWithout(r.delayed(grace), victims, s.policy.nodesOf(portions)) == nil {
		return s.chooseVictims(r.delayed(s.graceOn(portions, s.preemptees)))
	}
	return victims, portions
}

// placeWithout places a job now, as if the victims and the jobs that are leaving anyway had gone.
func (s *pass) placeWithout(r *Request, victims []*Run, nodes nodeSet) []portion {
	if len(victims)+len(s.leaving) == 0 {
		return nil
	}
	s.gone = s.leaving
	for _, run := range victims {
		s.gone[run] = true
	}
	portions := s.place(r, s.now, nodes)
	for _, run := range victims {
		delete(s.gone, run)
	}
	s.gone = nil
	return portions
}

// chooseVictims looks for the least loss. A job of one piece is tried on each node in turn.
func (s *pass) chooseVictims(r *Request) (victims []*Run, portions []portion) {
	candidates := slices.DeleteFunc(slices.Clone(s.preemptees), func(run *Run) bool { return !s.preempts(r, run) })
	if len(r.chunks) > 1 || r.chunks[0].Count > 1 {
		return s.cheapest(r, candidates, s.Cluster.up)
	}
	var order []int
	byNode := map[int][]*Run{}
	for _, run := range candidates {
		for _, p := range s.Cluster.portions(run) {
			if byNode[p.node] == nil && s.Cluster.up.has(p.node) {
				order = append(order, p.node)
			}
			byNode[p.node] = append(byNode[p.node], run)
		}
	}
	for _, node := range order {
		if victims != nil && s.loss(byNode[node][0]) >= s.loss(victims...) {
			break
		}
		if v, p := s.cheapest(r, byNode[node], s.policy.setOf(node)); p != nil && (victims == nil || s.loss(v...) < s.loss(victims...)) {
			victims, portions = v, p
		}
	}
	return victims, portions
}

// soleVictimTries bounds the search for one larger victim that costs less than several small ones.
const soleVictimTries = 16

// cheapest takes candidates, which are in order of loss, until the job fits, and then spares those it can.
func (s *pass) cheapest(r *Request, candidates []*Run, nodes nodeSet) ([]*Run, []portion) {
	if s.placeWithout(r, candidates, nodes) == nil {
		return nil, nil
	}
	n := sort.Search(len(candidates), func(n int) bool { return s.placeWithout(r, candidates[:n], nodes) != nil })
	portions := s.placeWithout(r, candidates[:n], nodes)
	chosen := s.policy.setOf()
	for _, p := range portions {
		chosen.put(p.node, true)
	}
	victims := slices.DeleteFunc(slices.Clone(candidates[:n]), func(run *Run) bool {
		return !slices.ContainsFunc(s.Cluster.portions(run), func(p portion) bool { return chosen.has(p.node) })
	})
	for i := len(victims) - 1; i >= 0; i-- {
		fewer := slices.Delete(slices.Clone(victims), i, i+1)
		if p := s.placeWithout(r, fewer, chosen); p != nil {
			victims, portions = fewer, p
		}
	}
	for _, run := range candidates[n:min(len(candidates), n+soleVictimTries)] {
		if s.loss(run) >= s.loss(victims...) {
			break
		}
		if p := s.placeWithout(r, []*Run{run}, nodes); p != nil {
			return []*Run{run}, p
		}
	}
	return victims, portions
}

// resume gives a suspended victim its processors back, or reserves them so that other jobs cannot starve it.
func (s *pass) resume(run *Run) bool {
	if run.Stopping {
		return true
	}
	rest := *run.within(nil)
	rest.chunks, rest.Reservation, rest.partitions = nil, "", []partition{{nodes: s.policy.compute}}
	if rest.Walltime != Unknown {
		rest.Walltime = max(1, rest.Walltime-run.worked(s.now))
	}
	for _, p := range s.Cluster.portions(run) {
		if p.node < s.policy.hosts {
			rest.chunks = append(rest.chunks, chunk{Chunk: resource.Chunk{Count: 1, Procs: p.procs}, nodes: s.policy.setOf(p.node)})
		}
	}
	at, portions := s.earliest(&rest, s.now)
	if portions == nil {
		return true
	}
	if s.claim(run.ID, &rest, at, portions, at > s.now); at == s.now {
		s.plan.Resumes = append(s.plan.Resumes, run)
	}
	return true
}
