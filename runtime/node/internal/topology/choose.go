package topology

import (
	"cmp"
	"maps"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/idset"
)

// Request is a job's need of CPUs.
type Request struct {
	Count int
	// Busy is the CPUs that it cannot have.
	Busy idset.Set
	// Slots is the node's np. If there are cores enough, each slot gets one to itself.
	Slots int
	// Near is the NUMA nodes of its GPUs, or of its memory.
	Near []int
}

// Choose picks Count CPUs, or as many as are free. In order of importance: they are on cores
// that no other job uses, on one NUMA node, near those of the request, and fast.
func (t *Topology) Choose(r Request) idset.Set {
	corePerSlot := r.Slots <= len(t.cores)
	// unshared has the CPUs of idle cores, and rest the other free ones. Both are by NUMA node, a core's together.
	unshared, rest := map[int][]int{}, map[int][]int{}
	for _, c := range t.cores {
		switch {
		case slices.ContainsFunc(c.cpus, r.Busy.Has):
			rest[c.numa] = append(rest[c.numa], slices.DeleteFunc(slices.Clone(c.cpus), r.Busy.Has)...)
		case corePerSlot:
			unshared[c.numa] = append(unshared[c.numa], c.cpus[0])
			rest[c.numa] = slices.Insert(rest[c.numa], 0, c.cpus[1:]...)
		default:
			unshared[c.numa] = append(unshared[c.numa], c.cpus...)
		}
	}
	var chosen []int
	near := slices.Clone(r.Near)
	for _, free := range []map[int][]int{unshared, rest} {
		maps.DeleteFunc(free, func(_ int, cpus []int) bool { return len(cpus) == 0 })
		for len(chosen) < r.Count && len(free) > 0 {
			need := r.Count - len(chosen)
			node := t.bestNode(free, need, near)
			chosen = append(chosen, free[node][:min(need, len(free[node]))]...)
			near = append(near, node)
			delete(free, node)
		}
	}
	return idset.Of(chosen...)
}

// bestNode prefers a NUMA node that has all that is needed, then a near one. Of those that have
// enough it takes the fullest, to keep room for larger jobs, and of the others the emptiest.
func (t *Topology) bestNode(free map[int][]int, need int, near []int) int {
	rank := func(node int) []int {
		distance := 0
		for _, other := range near {
			distance += t.distance(node, other)
		}
		room := len(free[node])
		if room >= need {
			return []int{0, distance, room}
		}
		return []int{1, distance, -room}
	}
	return slices.MinFunc(slices.Collect(maps.Keys(free)), func(a, b int) int {
		return cmp.Or(slices.Compare(rank(a), rank(b)), cmp.Compare(a, b))
	})
}
