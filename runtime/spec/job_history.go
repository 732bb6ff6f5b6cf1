package spec

import "github.com/torsion-hpc/torsion/runtime/resource"

// JobHistory bounds what torsion jobs remembers. A field that is nil has the server's default.
type JobHistory struct {
	Keep    *resource.Duration `json:"keep,omitempty"`
	MaxSize *resource.Size     `json:"maxSize,omitempty"`
}
