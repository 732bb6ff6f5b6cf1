package spec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

// Edit is one step of a qmgr command. A node is named by itself, even if the files have it in a range.
type Edit struct {
	Op    Op              `json:"op"`
	Path  Path            `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}

// NewEdit is an edit whose value is a string, a number, a part of a spec or a list of those.
func NewEdit[T any](op Op, path Path, value T) Edit {
	data, _ := json.Marshal(value) // all of those can be, but for NaN, which the edit then lacks a value for
	return Edit{op, path, data}
}

// Op is what an Edit does.
type Op string

// The operations. The queue or node that a path names must exist, except for Create, where it must not.
const (
	Create Op = "create" // a queue or a node, with the fields in Value
	Set    Op = "set"
	Unset  Op = "unset"  // back to the schema's default; of a queue or a node, deletes it
	Add    Op = "add"    // the items that a list lacks
	Remove Op = "remove" // items from a list
)

// EditError is an edit of a queue or a node that is not there, or the creation of one that is.
type EditError struct {
	Path   Path
	Exists bool
}

func (e *EditError) Error() string {
	if e.Exists {
		return fmt.Sprintf("%s exists already", e.Path)
	}
	return fmt.Sprintf("there is no %s", e.Path)
}

// object is a block of the JSON form. Its values are objects, lists and scalars, as encoding/json reads them.
type object = map[string]any

// edited is s after the edits, as a file that has yet to be compiled: so an edit passes the checks that any file does.
func (s *Spec) edited(edits []Edit) (Files, error) {
	data, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	var root object
	if err := decodeExact(data, &root); err != nil {
		return nil, err
	}
	singleOut(root, edits)
	for _, e := range edits {
		if err := e.apply(root); err != nil {
			return nil, err
		}
	}
	data, err = json.Marshal(root)
	return Files{"edited.cue": append([]byte("package cluster\n"), data...)}, err
}

func decodeExact[T any](data []byte, into *T) error {
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	return d.Decode(into)
}

// singleOut gives each node that the edits name an entry of its own.
func singleOut(root object, edits []Edit) {
	named := map[string]bool{}
	for _, e := range edits {
		if len(e.Path) > 1 && e.Path[0] == "nodes" {
			named[e.Path[1]] = true
		}
	}
	nodes, _ := root["nodes"].(object)
	if len(named) == 0 {
		return
	}
	for pattern, node := range maps.Clone(nodes) {
		hosts := ExpandHosts(pattern)
		rest := slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return named[host] })
		if len(rest) == len(hosts) {
			continue
		}
		delete(nodes, pattern)
		for _, key := range append(hostlist.Fold(rest), slices.DeleteFunc(hosts, func(host string) bool { return !named[host] })...) {
			nodes[key] = clone(node)
		}
	}
}

func clone(value any) any {
	block, ok := value.(object)
	if !ok {
		return value // a list is replaced, never changed
	}
	copied := object{}
	for name, v := range block {
		copied[name] = clone(v)
	}
	return copied
}

func (e Edit) apply(root object) error {
	if len(e.Path) == 0 || len(e.Path) > 8 {
		return fmt.Errorf("%.80q is not a setting", e.Path)
	}
	if kind := e.Path[0]; len(e.Path) > 1 && (kind == "queues" || kind == "nodes") {
		entries, _ := root[kind].(object)
		if _, exists := entries[e.Path[1]]; exists == (e.Op == Create) {
			return &EditError{e.Path[:2], exists}
		}
	}
	block, name := root, e.Path[len(e.Path)-1]
	for _, label := range e.Path[:len(e.Path)-1] {
		if _, ok := block[label].(object); !ok {
			block[label] = object{}
		}
		block = block[label].(object)
	}
	if e.Op == Unset {
		delete(block, name)
		return nil
	}
	var value any
	if err := decodeExact(e.Value, &value); err != nil {
		return fmt.Errorf("%s: the value: %w", e.Path, err)
	}
	if e.Op == Create || e.Op == Set {
		block[name] = value
		return nil
	}
	return e.applyToList(block, name)
}

func (e Edit) applyToList(block object, name string) error {
	var items []string
	have, isList := block[name].([]any)
	if json.Unmarshal(e.Value, &items) != nil || !isList && block[name] != nil || e.Op != Add && e.Op != Remove {
		return fmt.Errorf("%s: cannot %.20s %.80s", e.Path, e.Op, e.Value)
	}
	list := append([]any{}, have...)
	for _, item := range items {
		switch i := slices.Index(list, any(item)); {
		case e.Op == Add && i < 0:
			list = append(list, item)
		case e.Op == Remove && i < 0:
			return fmt.Errorf("%s does not have %.80q", e.Path, item)
		case e.Op == Remove:
			list = slices.DeleteFunc(list, func(other any) bool { return other == any(item) })
		}
	}
	block[name] = list
	return nil
}
