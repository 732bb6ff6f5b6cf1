// Package attribute is the configuration in qmgr's terms: it reads qmgr's
// statements, turns them into edits, and shows settings under TORQUE's names.
package attribute

import (
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Object is the kind of thing that has attributes.
type Object string

// The objects.
const (
	Server Object = "server"
	Queue  Object = "queue"
	Node   Object = "node"
)

// Path is where the configuration has the object of that name.
func (o Object) Path(name string) spec.Path {
	if o == Server {
		return spec.Path{"server"}
	}
	return spec.Path{string(o) + "s", name}
}

// form is how an attribute's value is spelt.
type form int

const (
	text    form = iota
	flag         // True or False
	count        // a whole number
	seconds      // a time, shown as a number
	list
	amount    // a resource of qsub -l
	needs     // properties, in the form of nodes=
	queueType // Execution or Route
	nodeType  // cluster or time-shared
	slots     // np
	enforced  // whether the access list at the path counts
	domain    // a mail domain, or "never"
)

type attribute struct {
	name string
	// field is the path below the object, with dots. One that begins with a dot is from the top.
	field string
	form  form
}

func (a attribute) path(object spec.Path) spec.Path {
	if field, fromTop := strings.CutPrefix(a.field, "."); fromTop {
		return strings.Split(field, ".")
	}
	return object.With(strings.Split(a.field, ".")...)
}

// attributes lists those that can be set, in the order in which TORQUE shows them.
func (o Object) attributes() []attribute {
	switch o {
	case Node:
		return []attribute{{"np", "np", slots}, {"properties", "properties", list}, {"ntype", "timeshared", nodeType}, {"gpus", "gpus", count}}
	case Queue:
		return slices.Concat([]attribute{
			{"queue_type", "routing", queueType}, {"Priority", "priority", count},
			{"max_queuable", "maxQueuable", count}, {"max_user_queuable", "maxUserQueuable", count},
			{"max_running", "maxRunning", count},
			{"acl_host_enable", "acl.hosts", enforced}, {"acl_hosts", "acl.hosts", list},
			{"acl_user_enable", "acl.users", enforced}, {"acl_users", "acl.users", list},
			{"from_route_only", "fromRouteOnly", flag},
		}, amounts("max"), amounts("min"), []attribute{{"resources_default.neednodes", "neednodes", needs}}, amounts("default"), []attribute{
			{"acl_group_enable", "acl.groups", enforced}, {"acl_groups", "acl.groups", list},
			{"acl_logic_or", "acl.userOrGroup", flag},
			{"kill_delay", "killDelay", seconds}, {"max_user_run", "maxUserRun", count},
			{"max_group_run", "maxGroupRun", count}, {"keep_completed", "keepCompleted", seconds},
			{"route_destinations", "route", list}, {"enabled", "enabled", flag}, {"started", "started", flag},
		})
	}
	return slices.Concat([]attribute{
		{"scheduling", "scheduling", flag}, {"managers", "managers", list}, {"operators", "operators", list},
		{"default_queue", "defaultQueue", text}, {"mail_from", ".mail.from", text}, {"query_other_jobs", "queryOtherJobs", flag},
	}, amounts("max"), amounts("min"), amounts("default"), []attribute{
		{"mail_domain", ".mail.domain", domain}, {"kill_delay", "killDelay", seconds},
		{"keep_completed", "keepCompleted", seconds}, {"submit_hosts", "submitHosts", list},
		{"allow_node_submit", "allowNodeSubmit", flag},
		{"auto_node_np", "autoNP", flag}, {"next_job_number", "nextJobNumber", count},
		{"max_job_array_size", "maxArraySize", count}, {"max_slot_limit", "maxSlotLimit", count},
	})
}

func amounts(kind string) []attribute {
	var all []attribute
	for _, name := range slices.Sorted(slices.Values(resource.Names())) {
		all = append(all, attribute{"resources_" + kind + "." + name, kind + "." + name, amount})
	}
	return all
}

// find looks an attribute up in any letter case, and under its other names.
func (o Object) find(name string) (attribute, bool) {
	name = strings.ToLower(name)
	if kind, isCount := strings.CutSuffix(name, ".procct"); isCount {
		name = kind + ".procs"
	}
	switch {
	case o == Queue && name == "features_required":
		name = "resources_default.neednodes"
	case o == Server && name == "resources_default.neednodes":
		return attribute{name, "default.feature", needs}, true
	case o == Server && name == "default_node":
		name = "resources_default.nodes"
	}
	for _, a := range o.attributes() {
		if strings.EqualFold(a.name, name) {
			return a, true
		}
	}
	return attribute{}, false
}

// ignoreSwitch is the path of the field that turns an access list off.
func ignoreSwitch(list spec.Path) spec.Path {
	last := len(list) - 1
	return list[:last].With("ignore" + strings.ToUpper(list[last][:1]) + list[last][1:])
}

// Editable reports whether qmgr could have made the edit. The other settings
// name programs and hosts, and so are for those who may change the files.
func Editable(e spec.Edit) bool {
	for _, o := range []Object{Server, Queue, Node} {
		object := o.Path(append(slices.Clip(e.Path), "", "")[1])
		if o != Server && slices.Equal(e.Path, object) {
			return e.Op == spec.Unset || e.Op == spec.Create && string(e.Value) == "{}"
		}
		for _, a := range o.attributes() {
			switch path := a.path(object); {
			case slices.Equal(e.Path, path),
				a.form == enforced && slices.Equal(e.Path, ignoreSwitch(path)),
				a.form == domain && slices.Equal(e.Path, mailSwitch()):
				return e.Op != spec.Create
			}
		}
	}
	return false
}

func mailSwitch() spec.Path { return spec.Path{"mail", "enabled"} }
