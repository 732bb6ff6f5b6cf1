package attribute

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/release"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Value is an attribute as it is shown.
type Value struct {
	Name string
	// Items has one element, or those of a list.
	Items []string
}

// Text is the value on one line.
func (v Value) Text() string { return strings.Join(v.Items, ",") }

func single(name, format string, args ...any) Value {
	return Value{name, []string{fmt.Sprintf(format, args...)}}
}

// tree is the JSON form of a spec, in which an attribute is found by its path.
type tree map[string]any

func treeOf(s *spec.Spec) tree {
	data, _ := json.Marshal(s) // a spec holds plain values
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	var t tree
	_ = d.Decode(&t)
	return t
}

// at lists the items of a setting, and reports whether it is there at all.
func (t tree) at(path spec.Path) ([]string, bool) {
	var v any = map[string]any(t)
	for _, label := range path {
		block, _ := v.(map[string]any)
		if v = block[label]; v == nil {
			return nil, false
		}
	}
	values, isList := v.([]any)
	if !isList {
		values = []any{v}
	}
	var items []string
	for _, item := range values {
		items = append(items, fmt.Sprint(item))
	}
	return items, true
}

func (t tree) text(path spec.Path) string {
	items, _ := t.at(path)
	return strings.Join(items, ":")
}

// Settings lists the attributes that are set of the server, or of a queue or node that s has by that name.
func (o Object) Settings(s *spec.Spec, name string) []Value {
	t := treeOf(o.narrow(s, name))
	var values []Value
	for _, a := range o.attributes() {
		if items := a.show(t, o.Path(name)); len(items) > 0 && items[0] != "" {
			values = append(values, Value{a.name, items})
		}
	}
	return values
}

// narrow spares encoding ten thousand nodes to show one queue.
func (o Object) narrow(s *spec.Spec, name string) *spec.Spec {
	switch o {
	case Queue:
		return &spec.Spec{Queues: map[string]spec.Queue{name: s.Queues[name]}}
	case Node:
		return &spec.Spec{Nodes: map[string]spec.Node{name: s.Nodes[name]}}
	}
	return &spec.Spec{Server: s.Server, Mail: s.Mail}
}

func (a attribute) show(t tree, object spec.Path) []string {
	path := a.path(object)
	items, present := t.at(path)
	value := t.text(path)
	switch a.form {
	case list:
		return items
	case flag:
		value = either(value == "true", "True", either(present, "False", ""))
	case seconds:
		if d, err := resource.ParseDuration(value); err == nil {
			value = strconv.FormatInt(int64(d), 10)
		}
	case queueType:
		value = either(present || t.text(object.With("route")) != "", "Route", "Execution")
	case nodeType:
		value = either(present, "time-shared", "cluster")
	case enforced:
		value = either(present, either(t.text(ignoreSwitch(path)) == "true", "False", "True"), "")
	case domain:
		// A spec that has no sender does not carry the settings of mail at all.
		value = either(t.text(mailSwitch()) == "false" && t.text(spec.Path{"mail", "from"}) != "", "never", value)
	}
	return []string{value}
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// OfQueue is what qstat -Qf and qmgr's list show.
func OfQueue(c api.Cluster, q api.Queue) []Value {
	values := Queue.Settings(&spec.Spec{Queues: map[string]spec.Queue{q.Name: q.Queue}}, q.Name)
	last := len(values) - 2 // enabled and started
	return slices.Concat(values[:1], counts(q.Jobs), values[1:last],
		[]Value{single("mtime", "%d", c.Changed.Unix())}, assigned(q.Jobs), values[last:])
}

// OfServer is what qstat -Bf and qmgr's list show. Without mail, its two attributes are left out.
func OfServer(c api.Cluster, mail spec.Mail) []Value {
	values := ServerSettings(c, mail)
	return slices.Concat([]Value{single("server_state", "%s", either(c.Settings.Scheduling, "Active", "Idle"))},
		values[:1], counts(c.Jobs), values[1:], assigned(c.Jobs), []Value{single("pbs_version", "%s", release.Torque)})
}

// ServerSettings is Server.Settings with the number that the next job really gets.
func ServerSettings(c api.Cluster, mail spec.Mail) []Value {
	s := spec.Spec{Server: c.Settings, Mail: mail}
	s.Server.NextJobNumber = 1 // so that it is not left out
	values := Server.Settings(&s, "")
	values[slices.IndexFunc(values, func(v Value) bool { return v.Name == "next_job_number" })].Items[0] = strconv.FormatInt(c.NextJobNumber, 10)
	return values
}

// OfNode is what qmgr's list shows.
func OfNode(n api.Node) []Value {
	s := spec.Spec{Nodes: map[string]spec.Node{n.Name: {NP: spec.Slots(n.NP), GPUs: n.GPUs, Properties: n.Properties, Timeshared: n.Timeshared}}}
	state, used := Value{Name: "state"}, 0
	for _, j := range n.Jobs {
		used += j.Slots.Len()
	}
	for _, word := range []string{either(n.Power.Saving(), "asleep", either(n.Down, "down", "")), either(n.Offline || n.Draining || n.Away != "", "offline", ""), either(used > 0 && used >= n.NP, "job-exclusive", "")} {
		if word != "" {
			state.Items = append(state.Items, word)
		}
	}
	if state.Items == nil {
		state.Items = []string{"free"}
	}
	values := append([]Value{state}, Node.Settings(&s, n.Name)...)
	if note := cmp.Or(api.Absence{Away: n.Away}.Describe(), n.Note, n.Fault); note != "" {
		values = append(values, single("note", "%s", note))
	}
	return values
}

func counts(c api.Counts) []Value {
	return []Value{
		single("total_jobs", "%d", c.Total()),
		single("state_count", "Transit:0 Queued:%d Held:%d Waiting:%d Running:%d Exiting:%d Complete:%d ", c.Queued, c.Held, c.Waiting, c.Running, c.Exiting, c.Complete),
	}
}

func assigned(c api.Counts) []Value {
	return []Value{single("resources_assigned.mem", "%db", c.AssignedMem), single("resources_assigned.nodect", "%d", c.AssignedNodes)}
}

// Names lists the attributes that can be set, with NAME for each resource.
func (o Object) Names() []string {
	var names []string
	for _, a := range o.attributes() {
		if kind, _, _ := strings.Cut(a.name, "."); a.form == amount {
			a.name = kind + ".NAME"
		}
		names = append(names, a.name)
	}
	return slices.Compact(names)
}
