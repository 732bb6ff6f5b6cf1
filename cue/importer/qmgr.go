package importer

import (
	"errors"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/attribute"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// qmgrState is what has been read of the dump or script.
type qmgrState struct {
	commands    []command
	exists      map[attribute.Object][]string
	active      map[attribute.Object][]string
	submitHosts []string
	// late are steps that refer to other queues, or must yield to a bound.
	late   []step
	access access
	limits []limitLine
	pro    proState
}

// command is a statement with at most one attribute, so that each has an outcome of its own.
type command struct {
	*Entry
	attribute.Statement
}

// readQmgr reads the output of "print server", or commands that someone wrote.
func (im *importer) readQmgr() {
	for line := range im.lines(im.Qmgr) {
		statement, done := im.readProLine(line, unwrap(line.Text))
		if done {
			continue
		}
		statements, err := attribute.Parse(statement)
		if err != nil {
			im.entry(im.Qmgr, line.Number, line.Text).is(Unreadable, "%v", err)
		}
		for _, st := range statements {
			text := func(name string) string {
				if len(statements) > 1 || len(st.Attributes) > 1 {
					return line.Text + " [" + name + "]"
				}
				return line.Text
			}
			one := st
			if one.Attributes = nil; st.Verb != attribute.Set && st.Verb != attribute.Unset {
				im.qmgr.commands = append(im.qmgr.commands, command{im.entry(im.Qmgr, line.Number, text(string(st.Verb))), one})
				if one.Verb = attribute.Set; st.Verb != attribute.Create {
					continue
				}
			}
			for _, as := range st.Attributes {
				im.qmgr.pro.noteSpelling(as.Name)
				as.Name = strings.ToLower(as.Name)
				one.Attributes = []attribute.Assignment{as}
				c := command{im.entry(im.Qmgr, line.Number, text(as.Name)), one}
				switch {
				case st.Object == attribute.Server && as.Name == "server_name" && as.Value != "":
					im.claims = append(im.claims, claim{c.Entry, as.Value, 0})
					continue
				case st.Object == attribute.Server && as.Name == "acl_hosts": // a new server lists itself
					im.claims = append(im.claims, claim{nil, as.Value, 3})
				}
				im.qmgr.commands = append(im.qmgr.commands, c)
			}
		}
	}
}

// unwrap finds the command in a line of a shell script or of a pasted session.
func unwrap(line string) string {
	line = strings.TrimPrefix(line, "Qmgr:")
	if strings.HasPrefix(line, "Max open servers:") {
		return ""
	}
	args, err := shellquote.Split(line)
	if i := slices.Index(args, "-c"); err == nil && i > 0 && i+1 < len(args) && strings.HasSuffix(args[i-1], "qmgr") && line[0] != '#' {
		if strings.Contains(args[i+1], " ") {
			return args[i+1]
		}
		return strings.Trim(strings.Join(args[i+1:], " "), "‘’“”")
	}
	return line
}

func (im *importer) importQmgr() {
	if im.Qmgr.Name == "" {
		return
	}
	q := &im.qmgr
	q.exists, q.active = map[attribute.Object][]string{}, map[attribute.Object][]string{}
	for _, n := range im.spec.ExpandNodes() {
		q.exists[attribute.Node] = append(q.exists[attribute.Node], n.Name)
	}
	im.carry(nil, set(false, "server", "queryOtherJobs")) // TORQUE's default
	q.pro.nodes.findVnodes(q.commands)
	for i, c := range q.commands {
		names := q.subjects(c)
		switch q.commands[i].Names = names; {
		case c.Verb == attribute.Active:
			q.active[c.Object] = names
		case !among(string(c.Verb), "create delete set unset"):
			c.is(Obsolete, "it changes nothing")
		case len(names) == 0:
			c.is(NoEffect, "it names no %s", c.Object)
		default:
			for _, name := range names {
				c.Names = []string{name}
				im.command(c, q.pro.nodes.host(name))
			}
		}
	}
	for _, s := range q.late {
		if path := s.edits[0].Path; path[0] != "queues" || slices.Contains(q.exists[attribute.Queue], path[1]) {
			im.carry(s.entry, s.edits...)
		}
	}
}

func (q *qmgrState) subjects(c command) []string {
	if c.Object == attribute.Server {
		return []string{""}
	}
	if c.Names == nil {
		return q.active[c.Object]
	}
	var names []string
	for _, text := range c.Names {
		if name, _, _ := strings.Cut(text, "@"); name != "" {
			names = append(names, name)
		} else {
			names = append(names, q.exists[c.Object]...)
		}
	}
	return names
}

func (im *importer) command(c command, name string) {
	q := &im.qmgr
	switch i := slices.Index(q.exists[c.Object], name); {
	case c.Verb == attribute.Create && i >= 0 && len(c.Names) == 1 && c.Names[0] != name:
		c.Note = printable("as part of node " + name)
	case c.Verb == attribute.Create && i >= 0:
		c.is(NoEffect, "%s exists already", name)
	case c.Verb == attribute.Create:
		q.exists[c.Object] = append(q.exists[c.Object], name)
		im.carry(c.Entry, c.Object.Creation(name)...)
	case c.Verb == attribute.Delete && i < 0:
		c.is(NoEffect, "there is no %s %s", c.Object, name)
	case c.Verb == attribute.Delete:
		q.exists[c.Object] = slices.Delete(q.exists[c.Object], i, i+1)
		q.late = slices.DeleteFunc(q.late, func(s step) bool { return s.edits[0].Path.Within(c.Object.Path(name)) })
		im.carry(c.Entry, spec.Edit{Op: spec.Unset, Path: c.Object.Path(name)})
	default:
		if i < 0 && c.Object != attribute.Server {
			c.Note = printable("no line creates " + name + ", so it is taken to exist")
			im.command(command{c.Entry, attribute.Statement{Verb: attribute.Create, Object: c.Object}}, name)
		}
		if as := c.Attributes[0]; !im.special(c, name, &as) {
			im.assign(c, name, as)
		}
	}
}

// special takes the attributes that mean more, or less, than one field. It may instead rewrite the value.
func (im *importer) special(c command, name string, as *attribute.Assignment) bool {
	switch server := c.Object == attribute.Server; {
	case im.qmgr.access.take(c, name, as), im.qmgr.takeLimit(c, name, *as), im.takePro(c, name, as):
	case server && as.Name == "submit_hosts":
		var hosts []string
		for host := range strings.SplitSeq(as.Value, ",") {
			hosts = append(hosts, im.declared(strings.TrimSpace(host)))
		}
		im.qmgr.submitHosts, as.Value = append(im.qmgr.submitHosts, hosts...), strings.Join(hosts, ",")
		return false
	case as.Name == "route_destinations":
		var local []string
		for destination := range strings.SplitSeq(as.Value, ",") {
			if queue, host, _ := strings.Cut(destination, "@"); host != "" && job.NamesServer(host, im.spec.Server.Name) {
				destination = queue
			}
			local = append(local, destination)
		}
		as.Value = strings.Join(local, ",")
		return false
	case c.Object == attribute.Queue && as.Name == "priority" && im.Maui.Name != "":
		return im.inert(c.Entry, set(atoi(as.Value), "queues", name, "priority"), "CREDWEIGHT", "CLASSWEIGHT")
	case c.Object == attribute.Node && (as.Name == "note" || as.Name == "state" && strings.Contains(as.Value, "offline")):
		c.is(Unsupported, "a mark is not configuration: set it with pbsnodes once the cluster runs")
	case c.Object == attribute.Node && as.Name == "state":
		c.is(Obsolete, "the state follows from the node's mom and jobs")
	default:
		return false
	}
	return true
}

func (im *importer) assign(c command, name string, as attribute.Assignment) {
	if len(as.Operator) > 1 && !among(as.Name, "acl_users acl_groups acl_hosts managers operators submit_hosts route_destinations properties authorized_users features_required resources_default.neednodes") {
		c.is(Unsupported, "%s on an amount needs its value at the time; import the output of qmgr -c 'p s' instead", as.Operator)
		return
	}
	edits, err := c.Object.Edits(name, as, nil)
	obsolete, isObsolete := errors.AsType[*attribute.Obsolete](err)
	refusal, _ := errors.AsType[*api.Error](err)
	switch {
	case isObsolete && as.Name == "resources_default.neednodes":
		c.is(NoEffect, "%s", obsolete.Reason)
	case isObsolete:
		c.is(Obsolete, "%s", obsolete.Reason)
	case err == nil && (among(as.Name, "default_queue route_destinations") || strings.HasPrefix(as.Name, "resources_default")):
		im.qmgr.late = append(im.qmgr.late, step{c.Entry, edits})
	case err == nil:
		im.carry(c.Entry, edits...)
	case refusal.Code == api.ReadOnly:
		c.is(Obsolete, "%s", refusal.Cause)
	case refusal.Code == api.BadValue && as.Name != "acl_group_sloppy":
		c.is(Unreadable, "%s", refusal.Cause)
	case refusal.Code == api.UnknownResource:
		c.is(Unsupported, "Torsion has no such resource, so jobs get no such default or bound")
	default:
		cause, _, _ := strings.Cut(refusal.Cause, "; qmgr")
		c.is(Unsupported, "%s; whatever the line restricted or allowed no longer holds", cause)
	}
}

// finishQmgr does what needs all the queues.
func (im *importer) finishQmgr() {
	for _, c := range im.qmgr.commands {
		if len(c.Attributes) == 1 && c.Attributes[0].Name == "default_queue" && c.Outcome == Unsupported {
			c.is(NoEffect, "there is no such queue, so jobs must name one, as before")
		}
		if len(c.Attributes) == 1 && c.Attributes[0].Name == "route_destinations" && len(c.Names) == 1 && !im.spec.Queues[c.Names[0]].Routing {
			c.is(NoEffect, "the queue's type is not Route")
		}
	}
	// For TORQUE the type decides whether a queue routes; for us, having a route is enough.
	for name, q := range im.spec.Queues {
		if len(q.Route) > 0 {
			im.carry(nil, spec.Edit{Op: spec.Unset, Path: spec.Path{"queues", name, map[bool]string{true: "routing", false: "route"}[q.Routing]}})
		}
	}
	if im.Qmgr.Name != "" && im.spec.Server.NextJobNumber == 0 {
		im.note("There is no next_job_number, so numbering starts at 0: set server.nextJobNumber to go on from the old server.")
	}
	im.finishAccess()
	for i, rule := range im.usecp {
		if !strings.Contains(rule.Host, "*") {
			im.usecp[i].Host = im.declared(rule.Host)
		}
	}
	if im.usecp != nil {
		im.carry(nil, set(im.usecp, "usecp"))
	}
}
