package allot

import (
	"cmp"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/node/step"
)

// candidate is a node with the most tasks that it could take now, and those that it is to have.
type candidate struct{ part, most, tasks int }

// place finds shares within the rooms, or nil.
func (a *Allocation) place(r *Request, rooms []room) []step.Share {
	chosen := a.choose(r, rooms)
	if chosen == nil {
		return nil
	}
	slices.SortFunc(chosen, func(x, y candidate) int { return cmp.Compare(x.part, y.part) })
	if r.Tasks > 0 {
		a.deal(r, chosen)
	}
	gpus := dealGPUs(r, chosen, rooms)
	if gpus == nil {
		return nil
	}
	shares := make([]step.Share, len(chosen))
	total := 0
	for i, c := range chosen {
		free := rooms[c.part]
		s := step.Share{Part: c.part, Tasks: c.tasks, Procs: free.procs, GPUs: free.gpus.Lowest(gpus[i])}
		if r.Exact {
			s.Procs = free.procs.Lowest(c.tasks * r.ProcsPerTask)
		}
		if a.whole[c.part].mem > 0 {
			s.Mem = min(free.mem, r.MemPerNode+r.MemPerProc*int64(c.tasks*r.ProcsPerTask))
		}
		shares[i] = s
		total += c.tasks
	}
	if total > step.MaxTasks {
		return nil
	}
	return shares
}

// choose takes the first nodes that will do, or else the roomiest.
func (a *Allocation) choose(r *Request, rooms []room) []candidate {
	var required, optional []candidate
	for _, part := range r.required {
		c := a.weigh(r, part, rooms[part])
		if c.most < c.tasks {
			return nil
		}
		required = append(required, c)
	}
	for _, part := range r.optional {
		if c := a.weigh(r, part, rooms[part]); c.most >= c.tasks {
			optional = append(optional, c)
		}
	}
	if chosen := enough(r, slices.Concat(required, optional), rooms); chosen != nil {
		return chosen
	}
	slices.SortStableFunc(optional, func(x, y candidate) int { return cmp.Compare(y.most, x.most) })
	return enough(r, slices.Concat(required, optional), rooms)
}

// enough is the shortest beginning of the list that holds the step, or nil.
func enough(r *Request, list []candidate, rooms []room) []candidate {
	tasks, gpus := 0, 0
	for i, c := range list[:min(len(list), r.MaxNodes)] {
		tasks += c.most
		gpus += rooms[c.part].gpus.Len()
		if i+1 >= r.Nodes && tasks >= r.Tasks && gpus >= r.GPUs {
			return list[:i+1]
		}
	}
	return nil
}

// weigh gives a node the least tasks that it must have if it is chosen.
func (a *Allocation) weigh(r *Request, part int, free room) candidate {
	c := candidate{part: part, tasks: 1}
	switch {
	case r.fixed != nil:
		c.tasks = r.fixed[part]
	case r.Tasks == 0 && r.TasksPerNode > 0:
		c.tasks = r.TasksPerNode
	case r.Tasks == 0 && r.AsLaidOut:
		c.tasks = max(1, min(a.nodes[part].tasks, a.whole[part].procs.Len()/r.ProcsPerTask))
	}
	whole, procs := a.whole[part], free.procs.Len()
	if procs == 0 || !r.Exact && procs < whole.procs.Len() || free.gpus.Len() < max(r.GPUsPerNode, min(1, r.GPUs)) {
		return c
	}
	most := min(step.MaxTasksPerNode, cmp.Or(r.TasksPerNode, step.MaxTasksPerNode))
	if !r.Overcommit {
		most = min(most, procs/r.ProcsPerTask)
	}
	if r.GPUsPerTask > 0 {
		most = min(most, free.gpus.Len()/r.GPUsPerTask)
	}
	if whole.mem > 0 && r.MemPerNode > free.mem {
		most = 0
	}
	if whole.mem > 0 && r.MemPerProc > 0 {
		most = int(min(int64(most), free.mem/r.MemPerProc/int64(r.ProcsPerTask)))
	}
	c.most = most
	return c
}

// deal hands out the tasks in turn: first as far as the job has asked for them on each node, then as far as there is room.
func (a *Allocation) deal(r *Request, chosen []candidate) {
	left := r.Tasks - len(chosen)
	if r.Pack {
		for i := range chosen {
			more := min(left, chosen[i].most-1)
			chosen[i].tasks += more
			left -= more
		}
	}
	asAsked := func(c candidate) int { return min(c.most, a.nodes[c.part].tasks) }
	asFits := func(c candidate) int { return c.most }
	for _, limit := range []func(candidate) int{asAsked, asFits} {
		for before := left + 1; 0 < left && left < before; {
			before = left
			for i := range chosen {
				if left > 0 && chosen[i].tasks < limit(chosen[i]) {
					chosen[i].tasks++
					left--
				}
			}
		}
	}
}

// dealGPUs is how many each node gives, or nil if they have too few.
func dealGPUs(r *Request, chosen []candidate, rooms []room) []int {
	counts := make([]int, len(chosen))
	left := r.GPUs
	for i, c := range chosen {
		counts[i] = max(r.GPUsPerNode, r.GPUsPerTask*c.tasks)
		left -= counts[i]
	}
	for before := left + 1; 0 < left && left < before; {
		before = left
		for i, c := range chosen {
			if left > 0 && counts[i] < rooms[c.part].gpus.Len() {
				counts[i]++
				left--
			}
		}
	}
	if left > 0 {
		return nil
	}
	return counts
}
