package qmgr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/attribute"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// object is the server, a queue or a node, as it is shown.
type object struct {
	name   string
	values []attribute.Value
}

// show runs list or print.
func (in *interpreter) show(ctx context.Context, st attribute.Statement) error {
	names, err := in.resolve(ctx, st)
	if err != nil {
		return err
	}
	if st.Verb == attribute.Print && st.Object == attribute.Server && st.Attributes == nil {
		if err := in.show(ctx, attribute.Statement{Verb: attribute.Print, Object: attribute.Queue, Names: []string{"@"}}); err != nil {
			return err
		}
	}
	objects, err := in.describe(ctx, st, names)
	if err != nil {
		return err
	}
	for _, o := range objects {
		if err := o.keep(st); err != nil {
			return err
		}
	}
	if st.Verb == attribute.Print {
		printCommands(in.Stdout, st.Object, objects)
		return nil
	}
	for _, o := range objects {
		fmt.Fprintf(in.Stdout, "%s%s %s\n", strings.ToUpper(string(st.Object[:1])), st.Object[1:], o.name)
		for _, v := range o.values {
			fmt.Fprintf(in.Stdout, "\t%s = %s\n", v.Name, v.Text())
		}
		fmt.Fprintln(in.Stdout)
	}
	return nil
}

// keep narrows an object to the attributes that a statement names, if it names any.
func (o *object) keep(st attribute.Statement) error {
	var kept []attribute.Value
	for _, as := range st.Attributes {
		before := len(kept)
		for _, v := range o.values {
			if kind, _, _ := strings.Cut(v.Name, "."); strings.EqualFold(v.Name, as.Name) || strings.EqualFold(kind, as.Name) {
				kept = append(kept, v)
			}
		}
		// An attribute that could be unset is known, although it has no value now.
		_, err := st.Object.Edits(o.name, as, nil)
		if refusal, ok := errors.AsType[*api.Error](err); ok && len(kept) == before && as.Name != "note" {
			return refusal
		}
	}
	if st.Attributes != nil {
		o.values = kept
	}
	return nil
}

func (in *interpreter) describe(ctx context.Context, st attribute.Statement, names []string) ([]*object, error) {
	settings, err := in.client.Settings(ctx)
	if err != nil {
		return nil, err
	}
	if st.Object == attribute.Node {
		return in.describeNodes(ctx, st.Verb, &settings, names)
	}
	c, err := in.client.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	if st.Object == attribute.Server && st.Verb == attribute.Print {
		return []*object{{c.Name, attribute.ServerSettings(c, settings.Mail)}}, nil
	} else if st.Object == attribute.Server {
		return []*object{{c.Name, attribute.OfServer(c, settings.Mail)}}, nil
	}
	var objects []*object
	for _, name := range names {
		switch i := slices.IndexFunc(c.Queues, func(q api.Queue) bool { return q.Name == name }); {
		case i < 0:
			return nil, api.Errorf(api.UnknownQueue, "there is no queue %.80s", name)
		case st.Verb == attribute.Print:
			objects = append(objects, &object{name, attribute.Queue.Settings(&spec.Spec{Queues: map[string]spec.Queue{name: c.Queues[i].Queue}}, name)})
		default:
			objects = append(objects, &object{name, attribute.OfQueue(c, c.Queues[i])})
		}
	}
	return objects, nil
}

func (in *interpreter) describeNodes(ctx context.Context, verb attribute.Verb, settings *spec.Spec, names []string) ([]*object, error) {
	list, err := in.client.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	live := map[string]api.Node{}
	for _, n := range list.Nodes {
		live[n.Name] = n
	}
	settings.Nodes = nodesByName(settings)
	var objects []*object
	for _, name := range names {
		n, ok := live[name]
		if !ok {
			return nil, api.Errorf(api.UnknownNode, "there is no node %.80s", name)
		}
		values := attribute.OfNode(n)
		if _, declared := settings.Nodes[name]; verb == attribute.Print && declared {
			values = slices.Concat(marksOf(n), attribute.Node.Settings(settings, name))
		}
		objects = append(objects, &object{name, values})
	}
	return objects, nil
}

// marksOf is the part of a node's state that can be set again.
func marksOf(n api.Node) []attribute.Value {
	marks := []attribute.Value{{Name: "state", Items: []string{"free"}}}
	if n.Offline {
		marks[0].Items[0] = "offline"
	}
	if n.Note != "" {
		marks = append(marks, attribute.Value{Name: "note", Items: []string{n.Note}})
	}
	return marks
}

func printCommands(w io.Writer, kind attribute.Object, objects []*object) {
	if kind == attribute.Server {
		fmt.Fprint(w, "#\n# Set server attributes.\n#\n")
	} else {
		fmt.Fprintf(w, "#\n# Create %ss and set their %s.\n#\n", kind, map[attribute.Object]string{attribute.Queue: "attributes", attribute.Node: "properties"}[kind])
	}
	for _, o := range objects {
		subject := string(kind)
		if kind != attribute.Server {
			subject += " " + o.name
			fmt.Fprintf(w, "#\n# Create and define %s\n#\ncreate %[1]s\n", subject)
		}
		for _, v := range o.values {
			operator := "="
			for _, item := range v.Items {
				fmt.Fprintf(w, "set %s %s %s %s\n", subject, v.Name, operator, attribute.Quote(item))
				operator = "+="
			}
		}
	}
}

// routesLast lists the queues by name, with routing queues after those that they feed.
func routesLast(queues map[string]spec.Queue) []string {
	return slices.SortedFunc(maps.Keys(queues), func(a, b string) int {
		return cmp.Or(cmp.Compare(min(len(queues[a].Route), 1), min(len(queues[b].Route), 1)), cmp.Compare(a, b))
	})
}
