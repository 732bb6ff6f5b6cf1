package spec

import (
	"reflect"
	"slices"
	"strings"
)

// NodeMom is how the settings of a node's mom differ from the site's. The nodes of a range share one.
type NodeMom struct {
	// Without names the site's settings that the node lacks: "prologue", or "healthChecks.nhc" for one entry.
	Without []string `json:"without,omitempty"`
	// Mom has the settings that replace the site's. A zero field replaces nothing.
	Mom
}

// MomOf is the site's settings with those of the node over them. The node may be nil.
func (s *Spec) MomOf(node *Node) Mom {
	if node == nil || node.Mom == nil {
		return s.Mom
	}
	merged := s.Mom
	block := reflect.ValueOf(&merged).Elem()
	for _, name := range node.Mom.Without {
		dropSetting(block, name)
	}
	overlay(block, reflect.ValueOf(&node.Mom.Mom).Elem())
	return merged
}

// UsecpOf is the node's own rules if it has a list, even an empty one, and else the site's. The node may be nil.
func (s *Spec) UsecpOf(node *Node) []Usecp {
	if node == nil || node.Usecp == nil {
		return s.Usecp
	}
	return node.Usecp
}

// isBlock tells a block of settings from a single value that happens to be a struct.
func isBlock(v reflect.Value) bool {
	return v.Kind() == reflect.Struct && len(settingsOf(v)) > 0
}

// settingsOf is the fields of a block, by their names in the files.
func settingsOf(block reflect.Value) map[string]reflect.Value {
	settings := map[string]reflect.Value{}
	for field, value := range block.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" {
			settings[name] = value
		}
	}
	return settings
}

// overlay merges blocks by field and maps by key. Anything else, a hook too, is replaced whole.
func overlay(base, over reflect.Value) {
	switch {
	case over.IsZero():
	case over.Kind() == reflect.Map:
		unshare(base)
		for key, value := range over.Seq2() {
			base.SetMapIndex(key, value)
		}
	case isBlock(over):
		for i := range over.NumField() {
			overlay(base.Field(i), over.Field(i))
		}
	default:
		base.Set(over)
	}
}

// unshare replaces a map with a copy that may be changed.
func unshare(entries reflect.Value) {
	own := reflect.MakeMap(entries.Type())
	for key, value := range entries.Seq2() {
		own.SetMapIndex(key, value)
	}
	entries.Set(own)
}

// dropSetting removes a name of Without from a block or a map.
func dropSetting(v reflect.Value, name string) {
	if v.Kind() == reflect.Map {
		unshare(v)
		v.SetMapIndex(reflect.ValueOf(name).Convert(v.Type().Key()), reflect.Value{})
		return
	}
	if !isBlock(v) {
		return
	}
	first, rest, nested := strings.Cut(name, ".")
	field, known := settingsOf(v)[first]
	if known && nested {
		dropSetting(field, rest)
	} else if known {
		field.SetZero()
	}
}

// droppable lists what Without may name: any field, and the entries that the site's maps have.
func droppable(v reflect.Value) []string {
	var list []string
	if v.Kind() == reflect.Map {
		for _, key := range v.MapKeys() {
			list = append(list, key.String())
		}
	} else if isBlock(v) {
		for name, field := range settingsOf(v) {
			list = append(list, name)
			for _, inner := range droppable(field) {
				list = append(list, name+"."+inner)
			}
		}
	}
	slices.Sort(list)
	return list
}

// installedByApply begins the names of the settings that no mom acts on alone, so that a node's own would have no effect.
const installedByApply = "login"

// maxNodeText bounds the scripts and variables of all entries of nodes together. Each entry holds its own copy.
const maxNodeText = 2 << 20

func (c *checker) checkNodeMoms() {
	choices := droppable(reflect.ValueOf(c.Mom))
	text := 0
	for _, pattern := range names(c.Nodes) {
		own := c.Nodes[pattern].Mom
		if own == nil {
			continue
		}
		at := c.at("nodes", pattern, "mom")
		own.check(at)
		settings := settingsOf(reflect.ValueOf(own.Mom))
		for _, name := range names(settings) {
			if strings.HasPrefix(name, installedByApply) && !settings[name].IsZero() {
				at.at(name).errorf("this cannot differ by node: set it in the top-level mom")
			}
		}
		for i, name := range own.Without {
			here := at.at("without").index(i)
			if strings.HasPrefix(name, installedByApply) {
				here.errorf("%.80s cannot differ by node", name)
			} else if !slices.Contains(choices, name) {
				here.report(Problem{Message: "the top-level mom has no such setting", Name: name, Choices: choices})
			}
		}
		text += own.textSize()
		if text > maxNodeText {
			at.errorf("the entries of nodes have more than %d MiB of scripts and variables together: declare like nodes as a range, or give a path", maxNodeText>>20)
			return
		}
	}
}

func (m Mom) textSize() int {
	size := 0
	for name, value := range m.Environment {
		size += len(name) + len(value)
	}
	for _, hook := range m.hooks() {
		if hook != nil {
			size += len(hook.Script)
		}
	}
	for _, check := range m.HealthChecks {
		size += len(check.Script)
	}
	return size
}
