package spec

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

// Change is one difference between two configurations. Old is nil for what
// was added, and New for what was removed. Both are in the spec's JSON form.
type Change struct {
	Path Path            `json:"path"`
	Old  json.RawMessage `json:"old,omitempty"`
	New  json.RawMessage `json:"new,omitempty"`
}

// unescaped undoes what JSON does for the sake of HTML, which makes a hook's script unreadable.
var unescaped = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

// String is a line that begins with +, - or ~.
func (c Change) String() string {
	was, is := unescaped.Replace(string(c.Old)), unescaped.Replace(string(c.New))
	switch {
	case c.Old == nil:
		return fmt.Sprintf("+ %s: %s", c.Path, is)
	case c.New == nil:
		return fmt.Sprintf("- %s: %s", c.Path, was)
	}
	return fmt.Sprintf("~ %s: %s -> %s", c.Path, was, is)
}

// Diff lists what differs. Nodes are compared one by one, so splitting a range
// changes nothing, and those that change alike are named as a range.
func Diff(from, to *Spec) []Change {
	var changes []Change
	alike := map[string]int{}
	hosts := map[int][]string{}
	for _, c := range diffEach(from, to) {
		if c.Path[0] != "nodes" {
			changes = append(changes, c)
			continue
		}
		key := Change{c.Path[2:], c.Old, c.New}.String()
		if _, ok := alike[key]; !ok {
			alike[key] = len(changes)
			changes = append(changes, c)
		}
		hosts[alike[key]] = append(hosts[alike[key]], c.Path[1])
	}
	var folded []Change
	for i, c := range changes {
		if hosts[i] == nil {
			folded = append(folded, c)
		}
		for _, pattern := range hostlist.Fold(hosts[i]) {
			folded = append(folded, Change{Path{"nodes", pattern}.With(c.Path[2:]...), c.Old, c.New})
		}
	}
	return folded
}

// diffEach is Diff with a change of its own for each node.
func diffEach(from, to *Spec) []Change {
	a, b := *from, *to
	if !reflect.DeepEqual(a.Nodes, b.Nodes) {
		a.Nodes, b.Nodes = nodesOutside(from, to), nodesOutside(to, from)
	}
	return diff(nil, reflect.ValueOf(a), reflect.ValueOf(b), false)
}

// nodesOutside lists by name the nodes of the entries that s does not share with other.
func nodesOutside(s, other *Spec) map[string]Node {
	nodes := map[string]Node{}
	for pattern, node := range s.Nodes {
		if same, ok := other.Nodes[pattern]; !ok || !reflect.DeepEqual(node, same) {
			for _, name := range ExpandHosts(pattern) {
				nodes[name] = node
			}
		}
	}
	return nodes
}

// diff compares two values of one type. If omitted, JSON leaves a zero out.
func diff(path Path, a, b reflect.Value, omitted bool) []Change {
	if a.IsValid() && b.IsValid() {
		switch _, isText := a.Interface().(encoding.TextMarshaler); {
		case reflect.DeepEqual(a.Interface(), b.Interface()):
			return nil
		case a.Kind() == reflect.Struct && !isText:
			return diffFields(path, a, b)
		case a.Kind() == reflect.Map:
			return diffEntries(path, a, b)
		}
	}
	if was, is := encode(a, omitted), encode(b, omitted); !bytes.Equal(was, is) {
		return []Change{{path, was, is}}
	}
	return nil
}

func diffFields(path Path, a, b reflect.Value) []Change {
	var changes []Change
	for i := range a.NumField() {
		f := a.Type().Field(i)
		switch name, options, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case name == "" && f.Anonymous:
			changes = append(changes, diffFields(path, a.Field(i), b.Field(i))...)
		case name != "" && name != "-":
			x, y := a.Field(i), b.Field(i)
			if options == "omitempty" && x.Kind() == reflect.Slice && x.Len()+y.Len() == 0 {
				continue
			}
			if name == "job" && a.Type() == reflect.TypeFor[Weights]() { // 0 differs from unset
				x = reflect.ValueOf(a.Interface().(Weights).jobIfSet())
				y = reflect.ValueOf(b.Interface().(Weights).jobIfSet())
			}
			changes = append(changes, diff(path.With(name), x, y, options != "")...)
		}
	}
	return changes
}

func diffEntries(path Path, a, b reflect.Value) []Change {
	keys := map[string]reflect.Value{}
	for _, key := range slices.Concat(a.MapKeys(), b.MapKeys()) {
		keys[key.String()] = key
	}
	var changes []Change
	for _, name := range slices.SortedFunc(maps.Keys(keys), hostlist.Compare) {
		changes = append(changes, diff(path.With(name), a.MapIndex(keys[name]), b.MapIndex(keys[name]), false)...)
	}
	return changes
}

func encode(v reflect.Value, omitted bool) json.RawMessage {
	if !v.IsValid() || omitted && v.IsZero() {
		return nil
	}
	data, _ := json.Marshal(v.Interface()) // a spec holds plain values
	return data
}
