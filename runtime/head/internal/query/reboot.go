package query

import (
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/rolling"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
)

// Reboot describes a rolling reboot of the hosts. Its command and that command's output may hold secrets, so only root sees them.
func Reboot(v *state.View, c access.Caller, run rolling.Run, hosts []*state.Host) api.Reboot {
	r := api.Reboot{ID: run.ID, By: run.By, Started: run.Started, State: run.State, Why: run.Why, RebootOptions: run.RebootOptions}
	if c.Role < access.Root && r.Command != "" {
		r.Command = "(withheld)"
	}
	for _, h := range hosts {
		turn := h.Reboot
		if run.ID == 0 {
			turn = rolling.Turn{Stage: api.RebootWaiting}
		}
		n := api.RebootNode{Name: h.Name, Stage: turn.Stage, Since: turn.Since, Jobs: len(h.Tenants), Head: v.IsHead(h.Name), Why: turn.Why}
		if c.Role >= access.Root {
			n.Output = turn.Output
		}
		r.Nodes = append(r.Nodes, n)
	}
	return r
}
