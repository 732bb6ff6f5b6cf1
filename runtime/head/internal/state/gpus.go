package state

import (
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// GPUCount is how many GPUs the node hands out.
func (h *Host) GPUCount() int { return h.Node.GPUCount(h.FoundGPUs) }

// GPUDevices is what is known of each GPU that the node hands out, or nil if that is nothing.
func (h *Host) GPUDevices() []api.GPU {
	var list []api.GPU
	for index, gpuType := range h.Node.TypeOfEachGPU(h.FoundGPUs) {
		var g api.GPU
		if index < len(h.gpus) {
			g = h.gpus[index]
		}
		g.Index = index
		g.Type = gpuType
		list = append(list, g)
	}
	if !slices.ContainsFunc(list, func(g api.GPU) bool { return g != api.GPU{Index: g.Index} }) {
		return nil
	}
	return list
}

// learnGPUs takes a mom's list into a host that is being changed.
func (h *Host) learnGPUs(found []api.GPU) {
	h.gpus = found[:min(len(found), spec.MaxGPUs)]
	types := make([]string, len(h.gpus))
	for i, g := range h.gpus {
		types[i], _ = resource.ParseGPUType(g.Type) // a bad one is none
	}
	h.FoundGPUs = spec.FoundGPUs{Count: len(types), Types: strings.Join(types, ",")}
}

// typesAmong counts some of the node's GPUs by type. A job's record has only their
// indices, so that it stays true when types are discovered or declared later.
func (h *Host) typesAmong(gpus idset.Set) resource.Amounts {
	if gpus.IsZero() || h == nil || h.Node == nil {
		return resource.Amounts{}
	}
	var among []string
	for index, gpuType := range h.Node.TypeOfEachGPU(h.FoundGPUs) {
		if gpus.Has(index) {
			among = append(among, gpuType)
		}
	}
	return resource.CountGPUTypes(among)
}

// takeNamed chooses GPUs among the free ones, first those of the types asked for, and returns the site's
// own resources beside them. ok is false if the node has too little free.
func (h *Host) takeNamed(free idset.Set, asked resource.Amounts) (gpus idset.Set, own resource.Amounts, ok bool) {
	if asked.IsZero() {
		return gpus, own, true
	}
	available := h.Node.Amounts(h.FoundGPUs).Minus(h.Held())
	types := h.Node.TypeOfEachGPU(h.FoundGPUs)
	own = asked.WithoutGPUs()
	for a := range asked.All() {
		wanted, isType := resource.GPUTypeOf(a.Name)
		if !isType {
			continue
		}
		var ofType idset.Set
		for index := range free.All() {
			if types[index] == wanted {
				ofType = ofType.Union(idset.Range(index, index))
			}
		}
		if ofType.Len() < int(a.Value) {
			return gpus, own, false
		}
		gpus = gpus.Union(ofType.Lowest(int(a.Value)))
	}
	gpus = gpus.Union(free.Minus(gpus).Lowest(int(asked.Get(resource.GPUs)) - gpus.Len()))
	return gpus, own, available.Covers(asked)
}

// foundGPUs is what the hosts have discovered.
func (s *State) foundGPUs() map[string]spec.FoundGPUs {
	found := map[string]spec.FoundGPUs{}
	for h := range s.Hosts() {
		if h.FoundGPUs.Count > 0 {
			found[h.Name] = h.FoundGPUs
		}
	}
	return found
}
