package loader

import (
	"reflect"
	"slices"

	"cuelang.org/go/cue/token"

	"github.com/torsion-hpc/torsion/cue/schema"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const momBlock = "mom"

// dropSwitchedOff turns a node's "writeInPlace: false" into an entry of Without, since a zero would leave the site's value in force.
func dropSwitchedOff(t *schema.Type, given map[*schema.Field]bool, dst reflect.Value) {
	own := dst.Addr().Interface().(*spec.NodeMom)
	for _, f := range t.Fields {
		off := given[f] && f.Type.Kind == schema.Leaf && goField(dst, f.Name).IsZero()
		if off && !slices.Contains(own.Without, f.Name) {
			own.Without = append(own.Without, f.Name)
		}
	}
}

// blockOf is a finding's Block. A node's mom may hold secrets as the site's does, and so counts as that.
func blockOf(path spec.Path) string {
	if len(path) > 2 && path[0] == "nodes" && path[2] == momBlock {
		return momBlock
	}
	return path[0]
}

// addQuoting adds an error that quotes a value of any shape. That of a whole node, or of a misplaced field, may have a hook in it.
func (c *compiler) addQuoting(pos token.Position, path spec.Path, message string) {
	before := len(c.findings)
	c.add(pos, path, message, false)
	if len(c.findings) == before || len(path) == 0 || path[0] != "nodes" {
		return
	}
	node := schema.Root().Field("nodes").Type.Elem
	if len(path) <= 2 || node.Field(path[2]) == nil {
		c.findings[before].Block = momBlock
	}
}
