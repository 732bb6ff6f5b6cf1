package qmgr

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/attribute"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// change runs create, delete, set or unset. Its settings are changed together or not at all.
func (in *interpreter) change(ctx context.Context, st attribute.Statement) error {
	names, err := in.resolve(ctx, st)
	if err != nil {
		return err
	}
	marks, err := takeMarks(&st)
	if err != nil {
		return err
	}
	now, err := in.current(ctx, st)
	if err != nil {
		return err
	}
	var edits []spec.Edit
	var notices []string
	for _, name := range names {
		switch {
		case st.Verb == attribute.Delete:
			edits = append(edits, spec.Edit{Op: spec.Unset, Path: st.Object.Path(name)})
		case st.Verb == attribute.Create && st.Object == attribute.Queue && in.early[name]:
			delete(in.early, name)
		case st.Verb == attribute.Create:
			edits = append(edits, st.Object.Creation(name)...)
		}
		for _, as := range st.Attributes {
			more, err := st.Object.Edits(name, as, now(name))
			if _, obsolete := errors.AsType[*attribute.Obsolete](err); obsolete {
				notices = append(notices, err.Error())
			} else if err != nil {
				return err
			}
			edits = append(edits, more...)
		}
	}
	if err := in.send(ctx, st, names, edits, marks); err != nil {
		return err
	}
	for _, notice := range slices.Compact(slices.Sorted(slices.Values(notices))) {
		in.warn("qmgr: %s", notice)
	}
	return in.checkNumbering(ctx, edits)
}

func (in *interpreter) send(ctx context.Context, st attribute.Statement, names []string, edits []spec.Edit, marks api.NodeMarks) error {
	// With no edit the server still says whether the caller may make one.
	if edits != nil || marks == (api.NodeMarks{}) {
		edited, err := in.client.Edit(ctx, edits...)
		if err != nil {
			return err
		}
		for _, warning := range edited.Warnings {
			in.warn("qmgr: warning: %s", warning)
		}
	}
	if edits == nil && st.Object != attribute.Server {
		if _, err := in.describe(ctx, attribute.Statement{Verb: attribute.List, Object: st.Object}, names); err != nil {
			return err
		}
	}
	if marks != (api.NodeMarks{}) {
		for _, name := range names {
			if err := in.client.MarkNode(ctx, name, marks); err != nil {
				return err
			}
		}
	}
	return nil
}

// current gives the settings from which += and -= count. It asks the server only if there is one of those.
func (in *interpreter) current(ctx context.Context, st attribute.Statement) (func(name string) []attribute.Value, error) {
	if !slices.ContainsFunc(st.Attributes, func(as attribute.Assignment) bool { return len(as.Operator) > 1 }) {
		return func(string) []attribute.Value { return nil }, nil
	}
	settings, err := in.client.Settings(ctx)
	if st.Object == attribute.Node {
		settings.Nodes = nodesByName(&settings)
	}
	return func(name string) []attribute.Value { return st.Object.Settings(&settings, name) }, err
}

func nodesByName(s *spec.Spec) map[string]spec.Node {
	nodes := map[string]spec.Node{}
	for _, n := range s.ExpandNodes() {
		nodes[n.Name] = n.Node
	}
	return nodes
}

// checkNumbering says so when next_job_number was set too low to count.
func (in *interpreter) checkNumbering(ctx context.Context, edits []spec.Edit) error {
	for _, e := range edits {
		if asked, err := strconv.ParseInt(string(e.Value), 10, 64); err == nil && e.Path[len(e.Path)-1] == "nextJobNumber" {
			c, err := in.client.Cluster(ctx)
			if c.NextJobNumber > asked {
				in.warn("qmgr: next_job_number is %d: numbering never goes back", c.NextJobNumber)
			}
			return err
		}
	}
	return nil
}

// takeMarks removes a node's state and note from a statement: they are not configuration.
func takeMarks(st *attribute.Statement) (marks api.NodeMarks, err error) {
	if st.Object != attribute.Node {
		return marks, nil
	}
	var rest []attribute.Assignment
	for _, as := range st.Attributes {
		switch name, value := strings.ToLower(as.Name), strings.ToLower(as.Value); {
		case name == "note" && len(as.Operator) <= 1:
			marks.Note = &as.Value
		case name == "note":
			return marks, api.Errorf(api.BadValue, "note: use =")
		case name != "state":
			rest = append(rest, as)
		case value == "offline":
			marks.Offline = new(as.Operator != "-=")
		case as.Operator == "" || value == "free" && as.Operator == "=":
			marks.Offline = new(false)
		default:
			return marks, api.Errorf(api.BadValue, "state can be set to offline or free; the other states follow from the node's mom and jobs")
		}
	}
	st.Attributes = rest
	return marks, nil
}
