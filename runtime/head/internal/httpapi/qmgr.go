package httpapi

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/attribute"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// maxEdits is enough to set a few attributes of ten thousand nodes at once.
const maxEdits = 50_000

// mayEdit refuses edits that qmgr cannot make, or that are beyond the caller's role.
func mayEdit(c access.Caller, edits []spec.Edit) error {
	if len(edits) > maxEdits {
		return api.Errorf(api.InvalidRequest, "one command may make at most %d changes", maxEdits)
	}
	if err := c.Require(access.Operator, "change a setting"); err != nil {
		return err
	}
	for _, e := range edits {
		if !attribute.Editable(e) {
			return api.Errorf(api.ReadOnly, "%.200s can be changed only in the files", e.Path)
		}
		opens := len(e.Path) == 3 && e.Path[0] == "queues" && (e.Path[2] == "enabled" || e.Path[2] == "started")
		if !opens && !slices.Equal(e.Path, spec.Path{"server", "scheduling"}) {
			if err := c.Require(access.Manager, "change "+e.Path.String()); err != nil {
				return err
			}
		}
	}
	return nil
}
