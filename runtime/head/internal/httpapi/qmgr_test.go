package httpapi

import (
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestEachEditNeedsItsRole(t *testing.T) {
	const nobody = access.Root + 1
	for path, least := range map[string]access.Role{
		"queues.a.enabled":      access.Operator,
		"queues.a.started":      access.Operator,
		"server.scheduling":     access.Operator,
		"queues.a":              access.Manager,
		"queues.a.acl.users":    access.Manager,
		"server.managers":       access.Manager,
		"nodes.n1.np":           access.Manager,
		"server.submitFilter":   nobody,
		"mom.prologue.script":   nobody,
		"nodes.n1.address":      nobody,
		"server.managerHosts":   nobody,
		"queues.a.enabled.more": nobody,
	} {
		for role := access.User; role <= access.Root; role++ {
			harmless := spec.Edit{Op: spec.Unset, Path: spec.Path{"queues", "b", "started"}}
			err := mayEdit(access.Caller{Role: role}, []spec.Edit{harmless, {Op: spec.Unset, Path: strings.Split(path, ".")}})
			if (err == nil) != (role >= least) {
				t.Errorf("%s as role %d: %v", path, role, err)
			}
		}
	}
}
