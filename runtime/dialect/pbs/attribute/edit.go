package attribute

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Obsolete is the error for an attribute of TORQUE that can be left out without loss.
type Obsolete struct{ Name, Reason string }

func (o *Obsolete) Error() string { return o.Name + " has no effect: " + o.Reason }

// Creation makes an object as TORQUE does: a new queue is closed and stopped, and a new node has one slot.
func (o Object) Creation(name string) []spec.Edit {
	path := o.Path(name)
	edits := []spec.Edit{{Op: spec.Create, Path: path, Value: json.RawMessage("{}")}}
	if o == Node {
		return append(edits, set(path.With("np"), 1))
	}
	return append(edits, set(path.With("enabled"), false), set(path.With("started"), false))
}

func set[T any](path spec.Path, value T) spec.Edit { return spec.NewEdit(spec.Set, path, value) }
func unset(path spec.Path) spec.Edit               { return spec.Edit{Op: spec.Unset, Path: path} }

// Edits turns an assignment, or with no operator an unset, into edits. now is the object's
// settings, from which += and -= count. The error is an *api.Error or an *Obsolete.
func (o Object) Edits(name string, as Assignment, now []Value) ([]spec.Edit, error) {
	a, known := o.find(as.Name)
	if !known {
		return o.unknown(name, as)
	}
	path := a.path(o.Path(name))
	if as.Operator == "" {
		return a.unset(path), nil
	}
	edits, err := a.assign(path, as, now)
	if _, obsolete := errors.AsType[*Obsolete](err); err != nil && !obsolete {
		return nil, api.Errorf(api.BadValue, "%s: %v", a.name, err)
	}
	return edits, err
}

func (o Object) unknown(name string, as Assignment) ([]spec.Edit, error) {
	lower := strings.ToLower(as.Name)
	if reason := o.obsolete(lower, as.Value); reason != "" {
		return nil, &Obsolete{lower, reason}
	}
	var edits []spec.Edit
	for _, a := range o.attributes() {
		if as.Operator == "" && strings.HasPrefix(a.name, lower+".") { // unset resources_max
			edits = append(edits, a.unset(a.path(o.Path(name)))...)
		}
	}
	if edits == nil {
		return nil, o.absent(lower)
	}
	return edits, nil
}

func (a attribute) unset(path spec.Path) []spec.Edit {
	switch {
	case a.name == "enabled" || a.name == "started":
		return []spec.Edit{set(path, false)}
	case a.form == enforced:
		return []spec.Edit{set(ignoreSwitch(path), true)}
	case a.form == domain:
		return []spec.Edit{unset(path), unset(mailSwitch())}
	case a.form == queueType:
		return execution(path)
	}
	return []spec.Edit{unset(path)}
}

func execution(routing spec.Path) []spec.Edit {
	return []spec.Edit{unset(routing), unset(routing[:2].With("route"))}
}

func (a attribute) assign(path spec.Path, as Assignment, now []Value) ([]spec.Edit, error) {
	op := map[string]spec.Op{"=": spec.Set, "+=": spec.Add, "-=": spec.Remove}[as.Operator]
	switch {
	case a.form == list:
		return []spec.Edit{spec.NewEdit(op, path, listItems(as.Value))}, nil
	case a.form == needs:
		return assignNeeds(op, path, as.Value)
	case op != spec.Set:
		var err error
		if as.Value, err = a.sum(as, now); err != nil {
			return nil, err
		}
	}
	value, lower := as.Value, strings.ToLower(as.Value)
	switch a.form {
	case flag:
		on, err := ParseFlag(value)
		return []spec.Edit{set(path, on)}, err
	case enforced:
		on, err := ParseFlag(value)
		if on {
			return []spec.Edit{unset(ignoreSwitch(path)), spec.NewEdit(spec.Add, path, []string{})}, nil
		}
		return []spec.Edit{set(ignoreSwitch(path), true)}, err
	case queueType:
		if abbreviates(value, "execution") {
			return execution(path), nil
		}
		return []spec.Edit{set(path, true)}, expect(abbreviates(value, "route"), value, "Execution or Route")
	case nodeType:
		return []spec.Edit{set(path, lower != "cluster")}, expect(among(lower, "cluster time-shared"), value, "cluster or time-shared")
	case domain:
		if lower == "never" {
			return []spec.Edit{set(mailSwitch(), false)}, nil
		}
		return []spec.Edit{set(path, value), set(mailSwitch(), true)}, nil
	}
	e, err := a.scalar(path, value)
	return []spec.Edit{e}, err
}

func (a attribute) scalar(path spec.Path, value string) (spec.Edit, error) {
	switch {
	case a.form == slots && value == "auto", a.form == text:
		return set(path, value), nil
	case a.form == seconds:
		d, err := resource.ParseDuration(value)
		return set(path, d), err
	case a.form == amount:
		var l resource.List
		name := path[len(path)-1]
		if err := l.Set(name, value); err != nil {
			return spec.Edit{}, err
		}
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(set(nil, l).Value, &fields); err != nil || fields[name] == nil {
			return unset(path), err // zero is no bound
		}
		return set(path, fields[name]), nil
	}
	n, err := strconv.ParseInt(value, 10, 64)
	return set(path, n), expect(err == nil, value, "a whole number")
}

func listItems(value string) []string {
	items := []string{}
	for item := range strings.SplitSeq(value, ",") {
		item = strings.TrimPrefix(strings.TrimSpace(item), "+") // in TORQUE's lists, + admits
		if item != "" && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

// assignNeeds reads neednodes, which sites also fill with a count such as 1:ppn=1.
func assignNeeds(op spec.Op, path spec.Path, value string) ([]spec.Edit, error) {
	chunks, err := resource.NodeSpec(strings.ReplaceAll(value, ",", ":")).Chunks()
	switch {
	case err != nil:
		return nil, err
	case len(chunks) != 1:
		return nil, expect(false, value, `properties joined by ":"`)
	case len(chunks[0].Needs) == 0:
		return nil, &Obsolete{"resources_default.neednodes", fmt.Sprintf("%.40s names no property; the default size of a job is resources_default.nodes", value)}
	case path[0] == "server":
		return []spec.Edit{spec.NewEdit(op, path, strings.Join(chunks[0].Needs, ":"))}, nil
	}
	return []spec.Edit{spec.NewEdit(op, path, chunks[0].Needs)}, nil
}

// sum is the result of += or -= on a number, a time or a size.
func (a attribute) sum(as Assignment, now []Value) (string, error) {
	current := "0"
	if i := slices.IndexFunc(now, func(v Value) bool { return v.Name == a.name }); i >= 0 {
		current = now[i].Text()
	}
	parse := func(text string) (int64, error) { return strconv.ParseInt(text, 10, 48) }
	show := func(n int64) string { return strconv.FormatInt(n, 10) }
	switch _, name, _ := strings.Cut(a.name, "."); {
	case a.form == seconds || among(name, "walltime cput pcput"):
		parse = func(text string) (int64, error) { d, err := resource.ParseDuration(text); return int64(d), err }
	case among(name, "mem pmem vmem pvmem file"):
		parse = func(text string) (int64, error) { s, err := resource.ParseSize(text); return s.Bytes(), err }
		show = func(n int64) string { return resource.Bytes(n).String() }
	case a.form != count && a.form != slots && !among(name, "nodes nodect procs ncpus gpus ngpus"):
		return "", fmt.Errorf("%s is for lists and amounts: use =", as.Operator)
	}
	x, err1 := parse(current)
	y, err2 := parse(as.Value)
	if as.Operator == "-=" {
		y = -y
	}
	if err1 != nil || err2 != nil {
		return "", fmt.Errorf("cannot work out %.40s %s %.40s", current, as.Operator, as.Value)
	}
	return show(x + y), nil
}

// ParseFlag reads a boolean as TORQUE does.
func ParseFlag(value string) (bool, error) {
	lower := strings.ToLower(value)
	on := among(lower, "true t yes y 1")
	return on, expect(on || among(lower, "false f no n 0"), value, "True or False")
}

func abbreviates(word, full string) bool {
	return word != "" && strings.HasPrefix(full, strings.ToLower(word))
}

func expect(ok bool, value, want string) error {
	if ok {
		return nil
	}
	return fmt.Errorf("%.40q is not %s", value, want)
}
