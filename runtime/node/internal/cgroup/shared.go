package cgroup

import (
	"math"
	"os"
	"path/filepath"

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
