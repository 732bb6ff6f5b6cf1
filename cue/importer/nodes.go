package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// readNodes reads server_priv/nodes. It checks the values itself, so that ten thousand lines are folded before anything is compiled.
func (im *importer) readNodes() {
	declared := map[string]int{}
	hosts, kinds := map[string][]string{}, map[string]spec.Node{}
	for line := range im.lines(im.Nodes) {
		fields := words(line)
		if len(fields) == 0 {
			continue
		}
		e := im.entry(im.Nodes, line.Number, strings.Join(fields, " "))
		pattern, timeshared := strings.CutSuffix(fields[0], ":ts")
		names, err := hostlist.Expand(pattern)
		if err != nil {
			e.is(Unreadable, "the name %v", err)
			continue
		}
		if len(declared)+len(names) > spec.MaxNodes {
			e.is(Unreadable, "this makes more than %d nodes", spec.MaxNodes)
			break
		}
		node := spec.Node{NP: 1, Timeshared: timeshared}
		readAttributes(e, &node, joinAssignments(fields[1:]))
		kind := fmt.Sprint(node)
		for _, name := range names {
			if first, twice := declared[strings.ToLower(name)]; twice {
				e.is(NoEffect, "%s is already on line %d", name, first)
				continue
			}
			declared[strings.ToLower(name)] = line.Number
			hosts[kind], kinds[kind] = append(hosts[kind], name), node
		}
	}
	im.spec.Nodes = map[string]spec.Node{}
	for kind, names := range hosts {
		for _, pattern := range hostlist.Fold(names) {
			im.spec.Nodes[pattern] = kinds[kind]
		}
	}
}

// joinAssignments makes one word of "np = 4".
func joinAssignments(fields []string) []string {
	return strings.Fields(strings.NewReplacer(" = ", "=", " =", "=", "= ", "=").Replace(strings.Join(fields, " ")))
}

func readAttributes(e *Entry, node *spec.Node, fields []string) {
	var lost []string
	for _, field := range fields {
		key, value, assigned := strings.Cut(field, "=")
		n, err := strconv.Atoi(value)
		switch key = strings.ToLower(key); {
		case !assigned && hostlist.CheckName(field) != nil:
			e.is(Unreadable, "the property %.80q %v", field, hostlist.CheckName(field))
		case !assigned:
			if !slices.Contains(node.Properties, field) {
				node.Properties = append(node.Properties, field)
			}
		case key == "np" && err == nil && n >= 1 && n <= 65536:
			node.NP = spec.Slots(n)
		case key == "gpus" && err == nil && n >= 0 && n <= 1024:
			node.GPUs = n
		case key == "np" || key == "gpus":
			e.is(Unreadable, "%.80s is not a possible number", field)
		case among(key, "num_node_boards num_numa_nodes numa_board_str numa_node_str mom_service_port mom_manager_port"):
			e.Note = cmp.Or(e.Note, printable(field)+" is not needed: each host is one node, and its mom listens on no port")
		default:
			lost = append(lost, field)
		}
	}
	if lost != nil && e.Outcome == Carried {
		e.is(Unsupported, "the node is carried over without %s", strings.Join(lost, " "))
	}
}

// claim is a line that names the server's host.
type claim struct {
	entry *Entry
	host  string
	rank  int // the lowest wins
}

// nameServer settles the server's host. Its name is kept, so that job ids look as before.
func (im *importer) nameServer() {
	im.claims = slices.DeleteFunc(im.claims, func(c claim) bool {
		err := hostlist.CheckName(c.host)
		if err != nil && c.entry != nil {
			c.entry.is(Unreadable, "the name %v", err)
		}
		return err != nil
	})
	if len(im.claims) == 0 {
		im.note("No input names the server's host: set server.hosts before torsion apply.")
		return
	}
	best := slices.MinFunc(im.claims, func(a, b claim) int { return a.rank - b.rank })
	for _, c := range im.claims {
		if c.entry != nil && !sameHost(c.host, best.host) {
			c.entry.is(Unsupported, "the server's host is taken to be %s, and no other", best.host)
		}
	}
	im.carry(best.entry, set([]string{im.declared(best.host)}, "server", "hosts"), set(best.host, "server", "name"))
}

// sameHost takes a short name for any full name that begins with it.
func sameHost(a, b string) bool {
	a, b = strings.ToLower(a), strings.ToLower(b)
	return a == b || strings.HasPrefix(a, b+".") || strings.HasPrefix(b, a+".")
}

// declared is the spelling that the configuration already has for a host: Torsion never asks DNS whether two names are one.
func (im *importer) declared(host string) string {
	known := slices.Concat(im.spec.Server.Hosts, im.qmgr.submitHosts)
	for pattern := range im.spec.Nodes {
		known = append(known, spec.ExpandHosts(pattern)...)
	}
	known = slices.DeleteFunc(known, func(other string) bool { return !sameHost(host, other) })
	if i := slices.IndexFunc(known, func(other string) bool { return strings.EqualFold(host, other) }); i >= 0 {
		return known[i]
	}
	if slices.Sort(known); len(slices.Compact(known)) == 1 {
		return known[0]
	}
	return host
}
