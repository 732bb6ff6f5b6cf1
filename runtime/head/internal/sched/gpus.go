package sched

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// A GPU counts twice among a node's amounts: under resource.GPUs, and under its type. A job that
// asks for a type takes both. One that does not is given types when it starts.

// gpuMix is the GPUs of a node on which they are not all of one type.
type gpuMix struct {
	types   []string // as named among amounts
	untyped int64
}

// surveyGPUs notes the types that there are, and the nodes that have several.
func (p *Policy) surveyGPUs() {
	p.mixedGPUs = map[int]*gpuMix{}
	for node, amounts := range p.amounts[:p.hosts] {
		mix := gpuMix{untyped: amounts.Get(resource.GPUs)}
		for a := range amounts.All() {
			if gpuType, ok := resource.GPUTypeOf(a.Name); ok {
				p.gpuTypes = append(p.gpuTypes, gpuType)
				mix.types = append(mix.types, a.Name)
				mix.untyped -= a.Value
			}
		}
		if len(mix.types) > 1 || len(mix.types) == 1 && mix.untyped > 0 {
			p.mixedGPUs[node] = new(mix)
		}
	}
	slices.Sort(p.gpuTypes)
	p.gpuTypes = slices.Compact(p.gpuTypes)
}

// readGPUTypes adds to each chunk the type of its GPUs.
func (p *Policy) readGPUTypes(shape resource.Shape) (err error) {
	for i := range shape {
		c := &shape[i]
		gpus := c.Named.Get(resource.GPUs)
		if gpus == 0 {
			continue
		}
		if at := slices.IndexFunc(c.Needs, p.isOnlyGPUType); at >= 0 {
			c.GPUType = strings.ToLower(c.Needs[at])
			c.Needs = slices.Delete(slices.Clone(c.Needs), at, at+1)
		}
		if c.GPUType == "" {
			if at := slices.IndexFunc(c.Needs, p.isUnknown); at >= 0 && p.gpuTypes != nil {
				err = job.AboutProperty.Errorf("%.40s is neither a property nor a type of GPU; the types are: %s", c.Needs[at], strings.Join(p.gpuTypes, ", "))
			}
			continue
		}
		if !slices.Contains(p.gpuTypes, c.GPUType) {
			err = fmt.Errorf("no node has GPUs of type %.48s; the types are: %s", c.GPUType, cmp.Or(strings.Join(p.gpuTypes, ", "), "none"))
		}
		c.Named = c.Named.Plus(resource.Of(resource.GPUsOfType(c.GPUType), resource.Count(gpus)))
	}
	return err
}

// isUnknown reports whether a word is neither a host nor a property.
func (p *Policy) isUnknown(word string) bool {
	_, isHost := p.index[word]
	return !isHost && p.properties[word] == nil
}

// isOnlyGPUType reports whether the a100 of nodes=1:gpus=1:a100 is a type. A property of that name comes first.
func (p *Policy) isOnlyGPUType(word string) bool {
	return p.isUnknown(word) && slices.Contains(p.gpuTypes, strings.ToLower(word))
}

// freeIn bounds the GPUs that a job can keep throughout a window: each must be free all the while under its own type.
func (m *gpuMix) freeIn(w *window, node int) int64 {
	free := m.untyped
	for _, name := range m.types {
		free += max(0, w.amount(node, name))
	}
	return free
}

// chooseGPUTypes gives types to the GPUs that a starting job takes of mixed nodes, so that
// it takes none that this pass has given or promised to a job that asked for their type.
func (t *timeline) chooseGPUTypes(r *Request, portions []portion) {
	if len(t.policy.mixedGPUs) == 0 {
		return
	}
	for i := range portions {
		p := &portions[i]
		mix := t.policy.mixedGPUs[p.node]
		if mix == nil {
			continue
		}
		open := p.named.Get(resource.GPUs)
		for _, name := range mix.types {
			open -= p.named.Get(name)
		}
		w := t.window(r, t.now)
		for _, name := range mix.types {
			taken := max(0, min(open, w.amount(p.node, name)-p.named.Get(name)))
			p.named = p.named.Plus(resource.Of(name, resource.Count(taken)))
			open -= taken
		}
	}
}
