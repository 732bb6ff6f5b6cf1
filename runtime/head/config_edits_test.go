package head

import (
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestEachEditNeedsItsRole(t *testing.T) {
	const nobody = state.Root + 1
	for path, least := range map[string]state.Role{
		"queues.a.enabled":      state.Operator,
		"queues.a.started":      state.Operator,
		"server.scheduling":     state.Operator,
		"queues.a":              state.Manager,
		"queues.a.acl.users":    state.Manager,
		"server.managers":       state.Manager,
		"nodes.n1.np":           state.Manager,
		"server.submitFilter":   nobody,
		"mom.prologue.script":   nobody,
		"nodes.n1.address":      nobody,
		"server.managerHosts":   nobody,
		"queues.a.enabled.more": nobody,
	} {
		for role := state.User; role <= state.Root; role++ {
			harmless := spec.Edit{Op: spec.Unset, Path: spec.Path{"queues", "b", "started"}}
			err := mayEdit(state.Caller{Role: role}, []spec.Edit{harmless, {Op: spec.Unset, Path: strings.Split(path, ".")}})
			if (err == nil) != (role >= least) {
				t.Errorf("%s as role %d: %v", path, role, err)
			}
		}
	}
}
