package loader

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/format"
	"cuelang.org/go/cue/literal"

	"github.com/torsion-hpc/torsion/cue/schema"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// oneLine is the longest block or list that is written without breaks.
const oneLine = 80

// Format writes a configuration as a person would: defaults left out, like nodes as ranges.
// Compiling the result gives the same configuration.
func Format(s *spec.Spec) ([]byte, error) {
	short := *s
	short.Nodes = foldNodes(s)
	if len(s.Server.Hosts) > 0 && s.Server.Name == s.Server.Hosts[0] {
		short.Server.Name = ""
	}
	top := writeFields(schema.Root(), reflect.ValueOf(short))
	return format.Source([]byte("package "+packageName+"\n\n"+strings.Join(top, "\n\n")+"\n"), format.Simplify())
}

func foldNodes(s *spec.Spec) map[string]spec.Node {
	hosts, kinds := map[string][]string{}, map[string]spec.Node{}
	for pattern, node := range s.Nodes {
		key := string(marshal(reflect.ValueOf(node)))
		hosts[key], kinds[key] = append(hosts[key], pattern), node
	}
	folded := map[string]spec.Node{}
	for key, patterns := range hosts {
		if shorter := hostlist.Fold(spec.ExpandHosts(patterns...)); len(shorter) < len(patterns) {
			patterns = shorter
		}
		for _, pattern := range patterns {
			folded[pattern] = kinds[key]
		}
	}
	return folded
}

// writeFields is "name: value" for each field of a block that does not have its default.
func writeFields(t *schema.Type, v reflect.Value) []string {
	blank := reflect.New(v.Type()).Elem()
	setDefaults(t, blank)
	var fields []string
	for _, f := range t.Fields {
		value, usual := goField(v, f.Name), goField(blank, f.Name)
		// An empty list says something only where the spec keeps it apart from none, as in an ACL.
		empty := (value.Kind() == reflect.Map || value.Kind() == reflect.Slice) && value.Len() == 0 &&
			strings.Contains(string(goFields(v.Type())[f.Name].Tag), "omitempty")
		meantZero := f.Name == "job" && v.Type() == reflect.TypeFor[spec.Weights]() && v.Interface().(spec.Weights).JobZero
		if f.Required || meantZero || !empty && !bytes.Equal(marshal(value), marshal(usual)) {
			fields = append(fields, writeLabel(f.Name)+": "+write(f.Type, value))
		}
	}
	return fields
}

func write(t *schema.Type, v reflect.Value) string {
	var parts []string
	switch v = reflect.Indirect(v); t.Kind {
	case schema.Leaf:
		return writeLeaf(v)
	case schema.List:
		for i := range v.Len() {
			item := write(t.Elem, v.Index(i))
			if t.Elem.Kind != schema.Leaf && !strings.ContainsAny(item[:1], "{[") {
				item = "{" + item + "}"
			}
			parts = append(parts, item)
		}
		return enclose("[", parts, "]", false)
	case schema.Map:
		entries := map[string]reflect.Value{}
		for key, entry := range v.Seq2() {
			entries[key.String()] = entry
		}
		for _, name := range slices.SortedFunc(maps.Keys(entries), hostlist.Compare) {
			parts = append(parts, writeLabel(name)+": "+write(t.Elem, entries[name]))
		}
	default:
		parts = writeFields(t, v)
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return enclose("{", parts, "}", t.Kind == schema.Map && len(parts) > 0)
}

func enclose(open string, parts []string, end string, tall bool) string {
	if line := strings.Join(parts, ", "); !tall && len(line) <= oneLine && !strings.Contains(line, "\n") {
		return open + line + end
	}
	if open == "[" {
		return "[\n" + strings.Join(parts, ",\n") + ",\n]"
	}
	return "{\n" + strings.Join(parts, "\n") + "\n}"
}

func writeLeaf(v reflect.Value) string {
	data := marshal(v)
	var text string
	if json.Unmarshal(data, &text) == nil {
		return literal.String.Quote(text)
	}
	return string(data)
}

func writeLabel(name string) string {
	if ast.StringLabelNeedsQuoting(name) {
		return literal.Label.Quote(name)
	}
	return name
}

func marshal(v reflect.Value) []byte {
	data, err := json.Marshal(v.Interface())
	if err != nil {
		panic(fmt.Sprintf("a spec holds plain values, but: %v", err))
	}
	return data
}
