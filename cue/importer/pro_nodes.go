package importer

import (
	"maps"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/attribute"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// proNodes is what PBS Pro's "print node" says. It may divide a host into vnodes, such as n1[0], which add up to one node here.
type proNodes struct {
	// vnodes has the names that are of parts of a host.
	vnodes map[string]bool
	// amounts is by host and resource, and then by vnode.
	amounts map[[2]string]map[string]int64
	// queues is those to which hosts are dedicated, and lines the last line that names each.
	queues map[string]string
	lines  map[string]*Entry
}

// findVnodes tells a vnode's name from a pattern of hosts, by the attributes that only a vnode has.
func (n *proNodes) findVnodes(commands []command) {
	*n = proNodes{map[string]bool{}, map[[2]string]map[string]int64{}, map[string]string{}, map[string]*Entry{}}
	for _, c := range commands {
		if c.Object != attribute.Node || len(c.Names) != 1 || len(c.Attributes) != 1 {
			continue
		}
		if strings.HasSuffix(c.Names[0], "]") && among(c.Attributes[0].Name, "mom resources_available.vnode resources_available.host") {
			n.vnodes[c.Names[0]] = true
		}
	}
}

// host is the node that a name stands for.
func (n *proNodes) host(name string) string {
	if n.vnodes[name] {
		name, _, _ = strings.Cut(name, "[")
	}
	return name
}

func (im *importer) takeProNode(c command, host string, as attribute.Assignment) bool {
	nodes := &im.qmgr.pro.nodes
	name, available := strings.CutPrefix(as.Name, "resources_available.")
	switch {
	case as.Operator == "":
		return false
	case available:
		im.nodeResource(c, host, name, as)
	case as.Name == "queue":
		nodes.queues[host] = as.Value
		nodes.lines[as.Value] = c.Entry
	case among(as.Name, "mom port"):
		c.is(Obsolete, "moms dial the server and listen on no port")
	case as.Name == "sharing" && among(as.Value, "default_shared"), among(as.Name, "resv_enable license license_info pcpus"),
		as.Name == "ntype" && strings.EqualFold(as.Value, "pbs"), strings.HasPrefix(as.Name, "last_"):
		c.is(Obsolete, "a node needs no such setting")
	default:
		return false
	}
	return true
}

func (im *importer) nodeResource(c command, host, name string, as attribute.Assignment) {
	pro, path := &im.qmgr.pro, attribute.Node.Path(host)
	properties, isAmount := pro.properties(name, as.Value)
	switch {
	case among(name, "host vnode vmem hpmem") || name == "arch" && as.Value == "linux":
		c.is(Obsolete, "a node needs no such setting")
	case as.Operator == "-=" || isAmount && as.Operator == "+=":
		c.is(Unsupported, "%s needs the value at the time; import the output of qmgr -c 'p n @default' instead", as.Operator)
	case isAmount:
		im.nodeAmount(c, host, name, as.Value)
	case resource.BuiltIn(name) && name != "arch" && !among(name, "gputype gpu_type gpu_model"):
		c.is(Unsupported, "%.40q is not an amount of %s", as.Value, name)
	case among(name, "gputype gpu_type gpu_model"):
		im.qmgr.late = append(im.qmgr.late, step{c.Entry, []spec.Edit{set(strings.ToLower(as.Value), path.With("gpuType")...)}})
	case len(properties) == 0:
		c.is(Obsolete, "a node lists only the properties that it has")
	default:
		im.carry(c.Entry, spec.NewEdit(spec.Add, path.With("properties"), properties))
	}
}

func (im *importer) nodeAmount(c command, host, name, value string) {
	pro, path := &im.qmgr.pro, attribute.Node.Path(host)
	q, _ := resource.ParseQuantity(value) // the caller has seen that it is one
	q.IsSize = q.IsSize || name == "mem" || pro.types[name] == "size"
	key := [2]string{host, name}
	if pro.nodes.amounts[key] == nil {
		pro.nodes.amounts[key] = map[string]int64{}
	}
	pro.nodes.amounts[key][c.Names[0]] = q.Value
	q.Value = 0
	for _, part := range pro.nodes.amounts[key] {
		q.Value = min(q.Value+part, resource.MaxBytes)
	}
	field, builtIn := map[string]string{"ncpus": "np", "ngpus": "gpus", "mem": "mem"}[name]
	switch {
	case q.Value == 0 && name == "ncpus":
		c.is(Obsolete, "the host's processors are those of its vnodes; a host without any must be marked timeshared")
	case q.Value == 0:
		c.is(Obsolete, "a node lists only what it has")
	case builtIn:
		im.carry(c.Entry, set(q, path.With(field)...))
	default:
		im.carry(c.Entry, set(q, path.With("resources", pro.spelt(name))...))
	}
}

// dedicateNodes confines a queue that has nodes of its own to those, and keeps the other queues off them.
func (im *importer) dedicateNodes() {
	nodes := &im.qmgr.pro.nodes
	if len(nodes.queues) == 0 {
		return
	}
	hosts := map[string][]string{}
	for _, n := range im.spec.ExpandNodes() {
		hosts[nodes.queues[n.Name]] = append(hosts[nodes.queues[n.Name]], n.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(im.spec.Queues)) {
		if im.spec.Queues[name].Routes() {
			continue
		}
		own := hosts[name]
		if own == nil {
			own = hosts[""]
		}
		im.carry(nodes.lines[name], set(append([]string{}, hostlist.Fold(own)...), "queues", name, "hosts"))
	}
}
