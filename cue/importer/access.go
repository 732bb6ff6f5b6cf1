package importer

import (
	"maps"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/attribute"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// access is what the dump says about who may do what, which can be judged only once all of it is read.
type access struct {
	// lines are those of each queue's lists, switches those that turn a list on or off, by queue and attribute.
	lines    map[[2]string][]*Entry
	switches map[[2]string]bool
	// The server's own lists, with the line that added each item.
	rights map[string][]grant
}

type grant struct {
	entry *Entry
	who   string
}

// take notes a line about access, and reports whether nothing else is to be done with it.
func (a *access) take(c command, name string, as *attribute.Assignment) bool {
	if a.lines == nil {
		a.lines, a.switches, a.rights = map[[2]string][]*Entry{}, map[[2]string]bool{}, map[string][]grant{}
	}
	server := c.Object == attribute.Server
	switch kind, isSwitch := strings.CutSuffix(as.Name, "_enable"); {
	case c.Object == attribute.Node:
	case isSwitch:
		key := [2]string{name, kind + "s"}
		a.switches[key], _ = attribute.ParseFlag(as.Value)
		a.lines[key] = append(a.lines[key], c.Entry)
		return server && kind == "acl_user" && a.switches[key]
	case as.Name == "acl_logic_or":
		key := [2]string{name, as.Name}
		on, err := attribute.ParseFlag(as.Value)
		a.switches[key] = on
		a.lines[key] = append(a.lines[key], c.Entry)
		if as.Operator == "" {
			delete(a.switches, key)
		} else if err != nil {
			c.is(Unreadable, "%v", err)
		}
		return true
	case as.Name == "acl_group_sloppy":
		a.switches[[2]string{name, as.Name}], _ = attribute.ParseFlag(as.Value)
	case server && among(as.Name, "managers operators acl_users"):
		a.grant(c.Entry, as)
		return true
	case among(as.Name, "acl_users acl_groups acl_hosts"):
		a.lines[[2]string{name, as.Name}] = append(a.lines[[2]string{name, as.Name}], c.Entry)
	}
	return false
}

func (a *access) grant(e *Entry, as *attribute.Assignment) {
	list := a.rights[as.Name]
	if len(as.Operator) <= 1 {
		list = nil
	}
	for who := range strings.FieldsFuncSeq(as.Value, func(c rune) bool { return c == ',' || c == ' ' }) {
		who = strings.TrimPrefix(who, "+")
		if list = slices.DeleteFunc(list, func(g grant) bool { return g.who == who }); as.Operator != "-=" {
			list = append(list, grant{e, who})
		}
	}
	a.rights[as.Name] = list
}

func (im *importer) finishAccess() {
	a := &im.qmgr.access
	var strict []string
	for _, name := range slices.Sorted(maps.Keys(im.spec.Queues)) {
		acl := im.spec.Queues[name].ACL
		for _, l := range []struct {
			attribute, ignore string
			items             []string
		}{{"acl_users", "ignoreUsers", acl.Users}, {"acl_groups", "ignoreGroups", acl.Groups}, {"acl_hosts", "ignoreHosts", acl.Hosts}} {
			key := [2]string{name, l.attribute}
			switch on, lines := a.switches[key], a.lines[key]; {
			case on:
				im.closeIfWidened(name, lines)
			case l.attribute == "acl_hosts" && len(l.items) > 0 && im.Maui.Name != "":
				im.runOnlyOn(name, l.items, lines)
			case l.items != nil:
				im.carry(nil, set(true, "queues", name, "acl", l.ignore))
				lines[len(lines)-1].Note = "the list is kept but admits everyone, since it is not enabled"
			}
		}
		if a.switches[[2]string{name, "acl_groups"}] && !a.switches[[2]string{name, "acl_group_sloppy"}] {
			strict = append(strict, name)
		}
		im.eitherList(name)
		if a.switches[[2]string{name, "acl_hosts"}] {
			im.carry(nil, set(im.declaredAll(acl.Hosts), "queues", name, "acl", "hosts"))
		}
	}
	if strict != nil {
		im.note("Any group of a user now counts for the acl.groups of %s. In TORQUE a user had to name a secondary group with -W group_list.", strings.Join(strict, ", "))
	}
	im.serverUsers()
}

// eitherList carries a queue's acl_logic_or over, or else the server's.
func (im *importer) eitherList(queue string) {
	a := &im.qmgr.access
	key := [2]string{queue, "acl_logic_or"}
	if _, own := a.switches[key]; !own {
		key[0] = ""
	}
	if !a.switches[key] {
		return
	}
	line := a.lines[key][len(a.lines[key])-1]
	hasBoth := a.switches[[2]string{queue, "acl_users"}] && a.switches[[2]string{queue, "acl_groups"}]
	switch {
	case !a.switches[[2]string{"", "acl_users"}]:
		im.carry(line, set(true, "queues", queue, "acl", "userOrGroup"))
	case hasBoth:
		line.is(Unsupported, "it would let a group in past the server's acl_users, so a user of queue %s must be on both lists", queue)
	}
}

func (im *importer) declaredAll(hosts []string) []string {
	spelt := []string{}
	for _, host := range hosts {
		spelt = append(spelt, im.declared(host))
	}
	return spelt
}

// closeIfWidened disables a queue whose access list has lost a line, which may have kept someone out.
func (im *importer) closeIfWidened(queue string, lines []*Entry) {
	for _, e := range lines {
		if e.Outcome == Unsupported {
			e.is(Unsupported, "%s; queue %s is disabled until you have checked its list", e.Note, queue)
			im.carry(nil, set(false, "queues", queue, "enabled"))
		}
	}
}

// runOnlyOn is Maui's reading of a queue's acl_hosts that is not enabled.
func (im *importer) runOnlyOn(queue string, hosts []string, lines []*Entry) {
	var nodes []string
	for _, n := range im.spec.ExpandNodes() {
		if slices.ContainsFunc(hosts, func(host string) bool { return sameHost(host, n.Name) || spec.MatchHost(host, n.Name) }) {
			nodes = append(nodes, n.Name)
		}
	}
	if nodes == nil {
		nodes = hosts
	}
	last := lines[len(lines)-1]
	last.Note = "as the nodes that the queue runs on, which is how Maui takes a list that is not enabled"
	acl := spec.Path{"queues", queue, "acl"}
	im.carry(nil, set(true, acl.With("ignoreHosts")...))
	im.carry(last, set(hostlist.Fold(nodes), "queues", queue, "hosts"),
		spec.Edit{Op: spec.Unset, Path: acl.With("hosts")}, spec.Edit{Op: spec.Unset, Path: acl.With("ignoreHosts")})
}

// serverUsers puts the server's list of users on each queue, since only queues have one.
func (im *importer) serverUsers() {
	a := &im.qmgr.access
	on, users, denies := a.switches[[2]string{"", "acl_users"}], []string{}, false
	for _, g := range a.rights["acl_users"] {
		switch {
		case !on:
			g.entry.is(NoEffect, "acl_user_enable is not True")
		case strings.HasPrefix(g.who, "-"):
			denies = true
			g.entry.is(Unsupported, "a list cannot deny; every queue is disabled until you have checked its acl.users")
		default:
			users = append(users, im.spelt(g.who))
			g.entry.Note = "as acl.users of every queue"
		}
	}
	if !on {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(im.spec.Queues)) {
		admitted := users
		if own := im.spec.Queues[name].ACL.Users; a.switches[[2]string{name, "acl_users"}] {
			admitted = both(users, own)
		}
		// Closed first, so that the queue stays so if the list is refused.
		im.carry(nil, set([]string{}, "queues", name, "acl", "users"), set(false, "queues", name, "acl", "ignoreUsers"))
		im.carry(nil, set(admitted, "queues", name, "acl", "users"))
		if denies {
			im.carry(nil, set(false, "queues", name, "enabled"))
		}
	}
}

// both lists the entries of either list that the other admits whole.
func both(a, b []string) []string {
	common := []string{}
	for _, pair := range [][2][]string{{a, b}, {b, a}} {
		for _, entry := range pair[0] {
			user, host, _ := spec.CutHost(entry)
			if spec.ListsUser(pair[1], user, host) && !slices.Contains(common, entry) {
				common = append(common, entry)
			}
		}
	}
	return common
}

// spelt is user@host with the host as it is declared.
func (im *importer) spelt(who string) string {
	if user, host, hasHost := spec.CutHost(who); hasHost {
		return user + "@" + im.declared(host)
	}
	return who
}

// importRights carries managers and operators over, and trusts the submit hosts from which they had their rights.
func (im *importer) importRights() {
	server := im.spec.Server
	for _, role := range []string{"managers", "operators"} {
		for _, g := range im.qmgr.access.rights[role] {
			who := im.spelt(g.who)
			_, from, hasHost := spec.CutHost(who)
			elsewhere := func(host string) bool { return !hasHost || !spec.MatchHost(from, host) }
			trusted := slices.DeleteFunc(spec.ExpandHosts(server.SubmitHosts...), func(host string) bool { return elsewhere(host) || slices.Contains(server.Hosts, host) })
			if hasHost && len(trusted) == 0 && len(server.Hosts) > 0 && elsewhere(server.Hosts[0]) {
				g.entry.is(Unsupported, "%s has no rights: they count only from the server's host and from submit hosts", who)
				continue
			}
			im.carry(g.entry, spec.NewEdit(spec.Add, spec.Path{"server", role}, []string{who}),
				spec.NewEdit(spec.Add, spec.Path{"server", "managerHosts"}, append([]string{}, trusted...)))
		}
	}
}
