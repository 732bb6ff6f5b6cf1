package cgroup

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
)

// SharedMem is the bytes of tmpfs files and shared memory that were made in the group or below it,
// also in groups that have since been removed.
func (g Group) SharedMem() int64 {
	if g.Unified != "" {
		return proc.Field(read(g.Unified, "memory.stat"), "shmem")
	}
	return proc.Field(read(g.Legacy["memory"], "memory.stat"), "total_shmem")
}

// Names lists the jobs that have a group with the memory controller.
func (t Tree) Names() []string {
	entries, _ := os.ReadDir(cmp.Or(t.Base.Unified, t.Base.Legacy["memory"])) // a tree that is gone has none
	var names []string
	for _, e := range entries {
		name, ours := strings.CutPrefix(e.Name(), t.Prefix)
		if ours && e.IsDir() && name != probe {
			names = append(names, name)
		}
	}
	return names
}

// MemLimit is the group's own limit, or 0 if it has none.
func (g Group) MemLimit() int64 {
	const none = 1 << 62 // version 1 shows nearly twice this
	limit := number(g.Unified, "memory.max") + number(g.Legacy["memory"], "memory.limit_in_bytes")
	if limit > none {
		return 0
	}
	return limit
}

// Ceiling is the lowest limit on the memory of the group and of those above it. Without one it is huge.
func (g Group) Ceiling() int64 {
	ceiling := int64(math.MaxInt64)
	lower := func(limit int64) {
		if limit > 0 {
			ceiling = min(ceiling, limit)
		}
	}
	lower(proc.Field(read(g.Legacy["memory"], "memory.stat"), "hierarchical_memory_limit"))
	for dir := g.Unified; len(dir) > 1; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cgroup.procs")); err != nil {
			break
		}
		lower(number(dir, "memory.max"))
	}
	return ceiling
}
