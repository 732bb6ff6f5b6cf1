package request

import "github.com/torsion-hpc/torsion/runtime/api"

// Failing names those of the nodes for which the constraint does not hold.
func (c Constraint) Failing(nodes []api.Node) (names []string) {
	for _, n := range nodes {
		if !c.holds(n.Properties) {
			names = append(names, n.Name)
		}
	}
	return names
}
