package maui

import (
	"cmp"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// NoWalltime is what Maui takes for a job that has none.
const NoWalltime resource.Duration = 100*24*3600 - 1

// Walltime is a job's own, or else NoWalltime.
func Walltime(own resource.Duration) resource.Duration { return cmp.Or(own, NoWalltime) }
