package spec

import (
	"encoding/json"
	"slices"
)

// PublicNodes is the nodes without their moms' settings, whose hooks and variables may hold secrets.
func (s *Spec) PublicNodes() map[string]Node {
	nodes := make(map[string]Node, len(s.Nodes))
	for pattern, node := range s.Nodes {
		node.Mom = nil
		nodes[pattern] = node
	}
	return nodes
}

// withheld stands for a value that only managers see.
const withheld = `"(withheld)"`

// Public is the change without the values of a node's mom, or of the command that copies backups.
func (c Change) Public() Change {
	if slices.Equal(c.Path, Path{"backups"}) || slices.Equal(c.Path, Path{"backups", "command"}) {
		return Change{c.Path, json.RawMessage(withheld), json.RawMessage(withheld)}
	}
	if len(c.Path) < 2 || c.Path[0] != "nodes" {
		return c
	}
	public := func(value json.RawMessage) json.RawMessage {
		switch {
		case value == nil:
			return nil
		case len(c.Path) == 2:
			return publicNode(value)
		case c.Path[2] == "mom":
			return json.RawMessage(withheld)
		}
		return value
	}
	return Change{c.Path, public(c.Old), public(c.New)}
}

func publicNode(value json.RawMessage) json.RawMessage {
	var node Node
	if json.Unmarshal(value, &node) != nil {
		return json.RawMessage(withheld)
	}
	if node.Mom == nil {
		return value
	}
	node.Mom = nil
	data, _ := json.Marshal(node) // a spec holds plain values
	return data
}
