package runfolder

import (
	"bytes"

	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// ownHookTimeout is TORQUE's default for any prologue or epilogue.
const ownHookTimeout resource.Duration = 5 * 60

// ownHooks is the job's own prologue or epilogue, if it has that one and this is its first node.
func (o *Order) ownHooks(name, path string) []Hook {
	if path == "" || o.Rank > 0 {
		return nil
	}
	return []Hook{{
		Hook: spec.Hook{Path: path, Timeout: ownHookTimeout}, Name: name, AsUser: true, Own: true,
		Environment: o.run().HookEnvironment(true).Variables(),
	}}
}

// submittedPath is the PATH among the job's own variables, if there is one.
func (o *Order) submittedPath() (path []byte) {
	for _, variable := range o.Payload.Variables {
		if value, found := bytes.CutPrefix(variable, []byte("PATH=")); found {
			path = value
		}
	}
	return path
}
