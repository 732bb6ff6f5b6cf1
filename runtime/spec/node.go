package spec

import (
	"slices"
	"strconv"

	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Node describes one compute node, or each node of a range.
type Node struct {
	NP         Slots         `json:"np"`
	Mem        resource.Size `json:"mem,omitzero"` // zero: what the mom reports
	GPUs       int           `json:"gpus,omitempty"`
	Properties []string      `json:"properties,omitempty"`
	Timeshared bool          `json:"timeshared,omitempty"`
	Address    string        `json:"address,omitempty"`
	NodePolicy
}

// Slots is a node's number of processor slots.
type Slots int

// Auto stands for as many slots as the node has processors.
const Auto Slots = 0

const autoJSON = `"auto"`

// MarshalJSON writes a number or "auto".
func (s Slots) MarshalJSON() ([]byte, error) {
	if s == Auto {
		return []byte(autoJSON), nil
	}
	return strconv.AppendInt(nil, int64(s), 10), nil
}

// UnmarshalJSON reads a number or "auto".
func (s *Slots) UnmarshalJSON(data []byte) error {
	if string(data) == autoJSON {
		*s = Auto
		return nil
	}
	n, err := strconv.Atoi(string(data))
	*s = Slots(n)
	return err
}

// NamedNode is one node of a range.
type NamedNode struct {
	Name string
	Node
}

// ExpandNodes lists every node in hostlist order.
func (s *Spec) ExpandNodes() []NamedNode {
	var nodes []NamedNode
	for pattern, node := range s.Nodes {
		if s.Server.AutoNP {
			node.NP = Auto
		}
		for _, name := range ExpandHosts(pattern) {
			nodes = append(nodes, NamedNode{name, node})
		}
	}
	slices.SortFunc(nodes, func(a, b NamedNode) int { return hostlist.Compare(a.Name, b.Name) })
	return nodes
}

// ExpandHosts lists the names of host patterns from a checked configuration.
func ExpandHosts(patterns ...string) []string {
	var names []string
	for _, pattern := range patterns {
		more, _ := hostlist.Expand(pattern) // a bad pattern is a finding of the check
		names = append(names, more...)
	}
	return names
}
