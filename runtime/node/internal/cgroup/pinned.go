package cgroup

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/idset"
)

// Pinned is the processors of the last Pin. It is empty if there was none, or the group does not exist.
func (g Group) Pinned() idset.Set {
	text := read(cmp.Or(g.Unified, g.Legacy["cpuset"]), "cpuset.cpus")
	cpus, _ := idset.Parse(strings.TrimSpace(string(text)))
	return cpus
}

// Frozen reports whether the last Freeze was to freeze.
func (g Group) Frozen() bool {
	if g.Unified != "" {
		return number(g.Unified, "cgroup.freeze") == 1
	}
	state := bytes.TrimSpace(read(g.Legacy["freezer"], "freezer.state"))
	return string(state) == "FROZEN" || string(state) == "FREEZING"
}
