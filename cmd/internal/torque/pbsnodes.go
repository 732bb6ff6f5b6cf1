package torque

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/view"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

func pbsnodes() cli.Command {
	return cli.Command{Name: "pbsnodes", Usage: "[options] [NODE|:PROPERTY]...", Run: runPbsnodes,
		Help: `Show nodes, or take them out of service (operators only). NODE may be a range.

  pbsnodes :bigmem
  pbsnodes -ln                          the nodes that take no jobs, and why
  pbsnodes -l free                      also all, up, active, busy, offline, down, unknown, asleep, waking, rebooting
  pbsnodes -o -N 'bad disk' 'n[07-09]'  running jobs carry on
  pbsnodes -c -N '' n07`}
}

// pbsnodesCall is one run of pbsnodes.
type pbsnodesCall struct {
	*session
	list, notes, xml, json, quiet bool
	offline, clear, reset         bool
	note, addition, serverName    string
}

func runPbsnodes(ctx context.Context, c *cli.Call) (err error) {
	var p pbsnodesCall
	c.Flags.BoolP("all", "a", false, "show all attributes (the default)")
	c.Flags.BoolVarP(&p.list, "list", "l", false, "list the nodes that are down or offline, or in the state that follows")
	c.Flags.BoolVarP(&p.notes, "notes", "n", false, "with -l, add the notes")
	c.Flags.BoolVarP(&p.xml, "xml", "x", false, "XML")
	c.Flags.BoolVar(&p.json, "json", false, "JSON")
	c.Flags.BoolVarP(&p.offline, "offline", "o", false, "start no more jobs on the nodes")
	c.Flags.BoolVarP(&p.clear, "clear", "c", false, "put the nodes back in service")
	c.Flags.BoolVarP(&p.reset, "reset", "r", false, "the same as -c")
	c.Flags.StringVarP(&p.note, "note", "N", "", "set the `NOTE`; '' or n clears it")
	c.Flags.StringVarP(&p.addition, "append", "A", "", "add `TEXT` to the note")
	c.Flags.StringVarP(&p.serverName, "server", "s", "", "the `SERVER`, which must be this cluster's")
	c.Flags.BoolVarP(&p.quiet, "quiet", "q", false, "print no error messages")
	c.Refuse("d", "there is no diagnosis of a mom here; use checknode or torsion doctor")
	c.Refuse("p", "to remove a node, take it out of the configuration or use qmgr's delete node")
	c.Refuse("m", "nodes sleep and wake as the configuration's power settings say")
	if p.session, err = open(c, 0); err != nil {
		return exitWith(1, c, err)
	}
	if p.quiet {
		c.Stderr = io.Discard
	}
	err = p.run(ctx)
	if errors.Is(err, errNoNodes) {
		return exitWith(2, c, err)
	}
	return exitWith(1, c, err)
}

var errNoNodes = errors.New("No nodes found") //nolint:staticcheck // TORQUE's words

func (p *pbsnodesCall) run(ctx context.Context) error {
	marking := p.offline || p.clear || p.reset || p.Flags.Changed("note") || p.addition != ""
	switch {
	case p.offline && (p.clear || p.reset), marking && (p.list || p.xml || p.json), p.xml && (p.json || p.list):
		return p.Misuse("these options exclude each other")
	case marking && len(p.operands) == 0:
		return p.Misuse("name the nodes to change")
	}
	all, err := p.client.Nodes(ctx)
	if err != nil {
		return err
	}
	p.server = all.Server
	if err := p.checkServer(ctx, p.serverName); err != nil {
		return err
	}
	inState := func(*api.Node) bool { return true }
	if p.list {
		inState = p.takeState()
	}
	nodes, err := selectNodes(all.Nodes, p.operands)
	if err != nil {
		return err
	}
	if marking {
		return p.mark(ctx, nodes)
	}
	return p.show(slices.DeleteFunc(nodes, func(n api.Node) bool { return !inState(&n) }))
}

// takeState takes the state to list off the operands.
func (p *pbsnodesCall) takeState() func(*api.Node) bool {
	is := func(states ...string) func(*api.Node) bool {
		return func(n *api.Node) bool {
			return slices.ContainsFunc(view.NodeStates(n), func(s string) bool { return slices.Contains(states, s) })
		}
	}
	out := is("down", "offline")
	if len(p.operands) == 0 {
		return out
	}
	test, named := map[string]func(*api.Node) bool{
		"all": func(*api.Node) bool { return true }, "up": func(n *api.Node) bool { return !out(n) && n.Power == "" },
		"active": func(n *api.Node) bool { return len(n.Jobs) > 0 }, "unknown": func(n *api.Node) bool { return n.Heard.IsZero() },
		"free": is("free"), "offline": is("offline"), "down": is("down"), "busy": is("job-exclusive"), "job-exclusive": is("job-exclusive"),
		"asleep": is("asleep"), "waking": is("waking"), "rebooting": is("rebooting"),
		"state-unknown": func(n *api.Node) bool { return n.Heard.IsZero() }, "time-shared": func(n *api.Node) bool { return n.Timeshared },
		"reserve": is("reserve"), "job-sharing": is("job-sharing"), // no node is ever in these
	}[p.operands[0]]
	if !named {
		return out
	}
	p.operands = p.operands[1:]
	return test
}

// selectNodes finds all that the operands name before anything is shown or changed.
func selectNodes(all []api.Node, operands []string) (selected []api.Node, err error) {
	if len(operands) == 0 {
		return all, nil
	}
	byName := make(map[string]int, len(all))
	for i, n := range all {
		byName[n.Name] = i
	}
	for _, operand := range operands {
		if property, ok := strings.CutPrefix(operand, ":"); ok {
			before := len(selected)
			for _, n := range all {
				if property == "ALL" || slices.Contains(n.Properties, property) {
					selected = append(selected, n)
				}
			}
			if len(selected) == before {
				return nil, fmt.Errorf("%w with the property %s", errNoNodes, request.Printable(property))
			}
			continue
		}
		names, err := hostlist.Expand(operand)
		if err != nil {
			names = []string{operand}
		}
		for _, name := range names {
			i, known := byName[name]
			if !known {
				return nil, api.Errorf(api.UnknownNode, "cannot locate specified node %s", request.Printable(name))
			}
			selected = append(selected, all[i])
		}
	}
	return selected, nil
}

func (p *pbsnodesCall) mark(ctx context.Context, nodes []api.Node) error {
	for _, n := range nodes {
		var marks api.NodeMarks
		if p.offline || p.clear || p.reset {
			marks.Offline = &p.offline
		}
		if p.Flags.Changed("note") {
			n.Note = p.note
			if p.note == "n" {
				n.Note = ""
			}
			marks.Note = &n.Note
		}
		if p.addition != "" {
			marks.Note = new(strings.TrimPrefix(n.Note+"; "+p.addition, "; "))
		}
		if err := p.client.MarkNode(ctx, n.Name, marks); err != nil {
			return fmt.Errorf("Error marking node %s - %w", n.Name, err) //nolint:staticcheck // TORQUE's words
		}
	}
	return nil
}

func (p *pbsnodesCall) show(nodes []api.Node) error {
	if p.json {
		return cli.PrintJSON(p.Stdout, view.NodesJSON(p.server, nodes))
	}
	if p.xml {
		fmt.Fprint(p.Stdout, "<Data>")
		defer fmt.Fprint(p.Stdout, "</Data>\n")
	}
	for i := range nodes {
		n := &nodes[i]
		switch note := view.NodeNote(n); {
		case p.xml:
			append(view.Attributes{{Name: "name", Value: n.Name}}, view.Node(n, p.server)...).WriteXML(p.Stdout, "Node")
		case p.list && p.notes && note != "":
			fmt.Fprintf(p.Stdout, "%-20s %-26s %s\n", n.Name, strings.Join(view.NodeStates(n), ","), request.Printable(note))
		case p.list:
			fmt.Fprintf(p.Stdout, "%-20s %s\n", n.Name, strings.Join(view.NodeStates(n), ","))
		default:
			view.Node(n, p.server).WriteNode(p.Stdout, n.Name)
		}
	}
	return nil
}
