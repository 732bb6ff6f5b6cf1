// Package allot shares a job's allocation among its steps, and keeps their record. It does no I/O.
package allot

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/step"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Allocation is what a job has on each of its nodes, and what of that no step holds.
type Allocation struct {
	nodes       []node
	whole, free []room
}

type node struct {
	name string
	// tasks is how many the job has asked for there.
	tasks int
}

// room has memory only if the job has asked for some.
type room struct {
	procs, gpus idset.Set
	mem         int64
}

// New is the allocation of an attempt that has no steps.
func New(a *job.Attempt) *Allocation {
	first := func(n int) idset.Set {
		if n == 0 {
			return idset.Set{}
		}
		return idset.Range(0, n-1)
	}
	all := new(Allocation)
	for _, p := range a.Parts {
		all.nodes = append(all.nodes, node{name: p.Node})
		all.whole = append(all.whole, room{first(p.Slots.Len()), first(p.GPUs.Len()), p.Mem})
	}
	for _, group := range a.TaskLayout() {
		all.nodes[group.Part].tasks += group.Count
	}
	all.free = slices.Clone(all.whole)
	return all
}

// Request is a want that the allocation can meet, once other steps have ended.
type Request struct {
	step.Want
	// required and optional are parts. fixed has the tasks of those that TasksOn names.
	required, optional []int
	fixed              map[int]int
}

func refuse(lack step.Lack, format string, args ...any) *step.Refusal {
	return &step.Refusal{Lack: lack, Detail: fmt.Sprintf(format, args...)}
}

// Check refuses a want that could not be met even if no other step ran.
func (a *Allocation) Check(w step.Want) (*Request, *step.Refusal) {
	counts := []int{w.Tasks, w.TasksPerNode, w.Nodes, w.MaxNodes, w.Skip, w.ProcsPerTask, w.GPUs, w.GPUsPerNode, w.GPUsPerTask}
	if slices.Min(counts) < 0 || slices.Max(counts) > max(step.MaxTasks, resource.MaxCount) || w.MemPerNode < 0 || w.MemPerProc < 0 {
		return nil, refuse("", "a number is out of range")
	}
	r := &Request{Want: w}
	r.ProcsPerTask = max(1, w.ProcsPerTask)
	if refusal := a.chooseAmong(r); refusal != nil {
		return nil, refusal
	}
	if a.place(r, a.whole) != nil {
		return r, nil
	}
	// What is lacking is whatever lets the step fit once it is left out.
	lesser := *r
	lesser.MemPerNode, lesser.MemPerProc = 0, 0
	if a.place(&lesser, a.whole) != nil {
		return nil, refuse(step.LacksMemory, "the step asks for more memory than the job has")
	}
	lesser.GPUs, lesser.GPUsPerNode, lesser.GPUsPerTask = 0, 0, 0
	if a.place(&lesser, a.whole) != nil {
		return nil, refuse(step.LacksGPUs, "the step asks for more GPUs than the job has")
	}
	if r.Overcommit {
		return nil, refuse(step.LacksProcs, "a step may have %d tasks, and %d on a node", step.MaxTasks, step.MaxTasksPerNode)
	}
	return nil, refuse(step.LacksProcs, "the step's tasks need more processors than the job has on the nodes that it may use")
}

// chooseAmong works out the nodes that the step may have, and how many it needs.
func (a *Allocation) chooseAmong(r *Request) *step.Refusal {
	named, excluded := map[string]bool{}, map[string]bool{}
	for _, name := range r.Include {
		named[name] = true
	}
	for name := range r.TasksOn {
		named[name] = true
	}
	for _, name := range r.Exclude {
		excluded[name] = true
	}
	for part, n := range a.nodes {
		switch {
		case part < r.Skip || excluded[n.name]:
		case named[n.name]:
			r.required = append(r.required, part)
			delete(named, n.name)
		default:
			r.optional = append(r.optional, part)
		}
	}
	if len(named) > 0 {
		return refuse(step.LacksNodes, "%.80s is not among the job's nodes that the step may use", firstOf(named))
	}
	if len(r.TasksOn) > 0 {
		return a.fix(r)
	}
	most := min(cmp.Or(r.MaxNodes, r.Nodes, len(a.nodes)), cmp.Or(r.Tasks, len(a.nodes)))
	if len(r.required) > most {
		r.required, r.optional = nil, r.required
	}
	usable := len(r.required) + len(r.optional)
	r.MaxNodes = min(most, usable)
	switch {
	case usable == 0 || r.Nodes > usable && (r.Tasks == 0 || r.Tasks > usable):
		return refuse(step.LacksNodes, "Only allocated %d nodes asked for %d", usable, max(1, r.Nodes))
	case r.Nodes > 0:
		r.Nodes = min(r.Nodes, r.MaxNodes)
	case r.Pack && r.Tasks > 0, r.Tasks > 0 && r.GPUs+r.GPUsPerTask > 0:
		r.Nodes = 1
	default:
		r.Nodes = r.MaxNodes
	}
	r.Nodes = max(r.Nodes, len(r.required))
	return nil
}

func firstOf(names map[string]bool) (first string) {
	for name := range names {
		first = min(cmp.Or(first, name), name)
	}
	return first
}

func (a *Allocation) fix(r *Request) *step.Refusal {
	r.fixed = map[int]int{}
	r.optional = nil
	r.Tasks = 0
	r.Nodes, r.MaxNodes = len(r.required), len(r.required)
	for _, part := range r.required {
		tasks := r.TasksOn[a.nodes[part].name]
		if tasks < 1 {
			return refuse("", "a number is out of range")
		}
		r.fixed[part] = tasks
	}
	return nil
}

// Take gives the step its shares, or nil if it has to wait.
func (a *Allocation) Take(r *Request) []step.Share {
	if r.Overlap {
		return a.place(r, a.whole)
	}
	shares := a.place(r, a.free)
	for _, s := range shares {
		was := a.free[s.Part]
		a.free[s.Part] = room{was.procs.Minus(s.Procs), was.gpus.Minus(s.GPUs), was.mem - s.Mem}
	}
	return shares
}

// Release undoes Take.
func (a *Allocation) Release(r *Request, shares []step.Share) {
	if r.Overlap {
		return
	}
	for _, s := range shares {
		was := a.free[s.Part]
		a.free[s.Part] = room{was.procs.Union(s.Procs), was.gpus.Union(s.GPUs), was.mem + s.Mem}
	}
}
