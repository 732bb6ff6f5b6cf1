package devices

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
)

// The variables by which CUDA and ROCm choose GPUs.
const (
	cudaVariable = "CUDA_VISIBLE_DEVICES"
	rocrVariable = "ROCR_VISIBLE_DEVICES"
)

// Grant is what keeps a job to its GPUs.
type Grant struct {
	// Deny is the devices of all others.
	Deny      []cgroup.Device
	Variables map[string]string
}

// Select is the GPUs with those indices.
func (inv *Inventory) Select(indices idset.Set) []GPU {
	var own []GPU
	for index := range indices.All() {
		if index < len(inv.GPUs) {
			own = append(own, inv.GPUs[index])
		}
	}
	return own
}

// Grant gives a job some GPUs, or none. canFence says whether devices can be denied to it.
func (inv *Inventory) Grant(indices idset.Set, canFence bool) Grant {
	own := inv.Select(indices)
	grant := Grant{Variables: map[string]string{}}
	if canFence {
		grant.Deny = inv.others(own)
	}
	ofVendor := func(v Vendor) []GPU {
		return slices.DeleteFunc(slices.Clone(own), func(g GPU) bool { return g.Vendor != v })
	}
	amd := ofVendor(AMD)
	switch {
	case len(amd) == 0:
		grant.Variables[cudaVariable] = visible(own, canFence)
	case len(amd) == len(own):
		// HIP applies CUDA's variable too, to what ROCm's has left.
		grant.Variables[cudaVariable] = visible(amd, true)
	default:
		grant.Variables[cudaVariable] = visible(ofVendor(NVIDIA), canFence)
	}
	if slices.ContainsFunc(inv.GPUs, func(g GPU) bool { return g.Vendor == AMD }) {
		grant.Variables[rocrVariable] = visible(amd, canFence)
	}
	return grant
}

func (inv *Inventory) others(own []GPU) []cgroup.Device {
	others := inv.devices()
	for _, g := range own {
		others = slices.DeleteFunc(others, func(d cgroup.Device) bool { return slices.Contains(g.Devices, d) })
	}
	slices.SortFunc(others, func(a, b cgroup.Device) int {
		return cmp.Or(cmp.Compare(a.Major, b.Major), cmp.Compare(a.Minor, b.Minor))
	})
	return slices.Compact(others)
}

// visible names GPUs to their vendor's library. That numbers from 0, in an order of its own, those that
// the process may open, so an index is certain only if all of those are the job's. MIG instances have no index.
func visible(own []GPU, fenced bool) string {
	byIndex := fenced && !slices.ContainsFunc(own, func(g GPU) bool { return g.Vendor == "" || g.Profile != "" || g.Devices == nil })
	names := make([]string, len(own))
	for i, g := range own {
		if byIndex {
			names[i] = strconv.Itoa(i)
		} else {
			names[i] = cmp.Or(g.UUID, strconv.Itoa(g.number))
		}
	}
	return strings.Join(names, ",")
}
