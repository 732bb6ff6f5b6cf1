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
	var hosts [][]string
	alike := map[string]int{}
	for _, group := range diffNodes(from, to) {
		for _, c := range group.changes {
			key := c.String()
			i, seen := alike[key]
			if !seen {
				i = len(changes)
				alike[key] = i
				changes = append(changes, c)
				hosts = append(hosts, nil)
			}
			hosts[i] = append(hosts[i], group.hosts...)
		}
	}
	var folded []Change
	for i, c := range changes {
		slices.SortFunc(hosts[i], hostlist.Compare)
		for _, pattern := range hostlist.Fold(hosts[i]) {
			folded = append(folded, c.ofNodes(pattern))
		}
	}
	return diffAround(from, to, folded)
}

// diffEach is Diff with a change of its own for each node.
func diffEach(from, to *Spec) []Change {
	var changes []Change
	for _, group := range diffNodes(from, to) {
		for _, host := range group.hosts {
			for _, c := range group.changes {
				changes = append(changes, c.ofNodes(host))
			}
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return hostlist.Compare(a.Path[1], b.Path[1]) })
	return diffAround(from, to, changes)
}

// diffAround compares all but the nodes, and puts their changes in their place among the fields.
func diffAround(from, to *Spec, ofNodes []Change) []Change {
	a, b := *from, *to
	a.Nodes, b.Nodes = nil, nil
	changes := diff(nil, reflect.ValueOf(a), reflect.ValueOf(b), false)
	i := 0
	for i < len(changes) && (changes[i].Path[0] == "server" || changes[i].Path[0] == "ssh") {
		i++
	}
	return slices.Insert(changes, i, ofNodes...)
}

func (c Change) ofNodes(pattern string) Change {
	return Change{Path{"nodes", pattern}.With(c.Path...), c.Old, c.New}
}

// nodeGroup is nodes that go from one entry to another. The paths of its changes begin below the node.
type nodeGroup struct {
	hosts   []string
	changes []Change
}

// diffNodes compares each pair of entries once, however many nodes and however long hooks they have.
func diffNodes(from, to *Spec) []*nodeGroup {
	was, is := nodesOutside(from, to), nodesOutside(to, from)
	all := maps.Clone(was)
	maps.Copy(all, is)
	var groups []*nodeGroup
	byEntries := map[[2]string]*nodeGroup{}
	for _, host := range slices.SortedFunc(maps.Keys(all), hostlist.Compare) {
		entries := [2]string{was[host], is[host]}
		group := byEntries[entries]
		if group == nil {
			group = &nodeGroup{changes: diff(nil, from.entry(was[host]), to.entry(is[host]), false)}
			byEntries[entries] = group
			groups = append(groups, group)
		}
		group.hosts = append(group.hosts, host)
	}
	return groups
}

// entry is the node of a pattern, or the zero Value.
func (s *Spec) entry(pattern string) reflect.Value {
	return reflect.ValueOf(s.Nodes).MapIndex(reflect.ValueOf(pattern))
}

// nodesOutside gives the pattern of each node in the entries that s does not share with other.
func nodesOutside(s, other *Spec) map[string]string {
	nodes := map[string]string{}
	for pattern, node := range s.Nodes {
		if same, ok := other.Nodes[pattern]; !ok || !reflect.DeepEqual(node, same) {
			for _, name := range ExpandHosts(pattern) {
				nodes[name] = pattern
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
		case a.Type() == reflect.TypeFor[*NodeMom]():
			return diffFields(path, pointee(a), pointee(b))
		}
	}
	if was, is := encode(a, omitted), encode(b, omitted); !bytes.Equal(was, is) {
		return []Change{{path, was, is}}
	}
	return nil
}

// pointee takes nil for a pointer to the zero value.
func pointee(pointer reflect.Value) reflect.Value {
	if pointer.IsNil() {
		return reflect.Zero(pointer.Type().Elem())
	}
	return pointer.Elem()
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
