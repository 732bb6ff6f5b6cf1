package spec

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// NodeSets is one way to part the nodes, such as by switch. Each property names a set.
type NodeSets struct {
	Properties []string          `json:"properties"`
	Wait       resource.Duration `json:"wait"`
	Required   bool              `json:"required,omitempty"`
}

// maxNodeSets bounds the ways, whose sets the scheduler intersects.
const maxNodeSets = 4

func (p policyChecker) checkNodeSets() {
	if len(p.NodeSets) == 0 {
		return
	}
	if len(p.NodeSets) > maxNodeSets {
		p.at("nodeSets").errorf("there are at most %d kinds of set: list the sets of one kind, such as all switches, in its properties", maxNodeSets)
	}
	known := map[string]bool{}
	for _, n := range p.nodes {
		for _, property := range n.Properties {
			known[property] = true
		}
	}
	for _, name := range names(p.NodeSets) {
		properties, at := p.NodeSets[name].Properties, p.at("nodeSets", name, "properties")
		if properties != nil && len(properties) == 0 {
			at.errorf("name the property of each set, such as [\"switch1\", \"switch2\"]")
		}
		for i, property := range properties {
			if !known[property] {
				at.index(i).oneOf("property", property, names(known))
			} else if slices.Index(properties, property) < i {
				at.index(i).errorf("%s is named twice", property)
			}
		}
	}
}
