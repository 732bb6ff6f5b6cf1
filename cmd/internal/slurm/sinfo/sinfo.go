// Package sinfo is the command of that name.
package sinfo

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/call"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/format"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/jobs"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/nodes"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

// Command is sinfo.
func Command() cli.Command {
	return cli.Command{Name: "sinfo", Usage: "[options]", Run: run,
		Help: `Show queues and their nodes as Slurm shows partitions. The default queue has a * after its name.

  sinfo                             nodes by queue and state
  sinfo -N -l                       each node
  sinfo -R                          why nodes are out of service
  sinfo -o '%P %c %m %G %C'         processors, memory, GPUs, and how many are in use`}
}

// report is one run of sinfo.
type report struct {
	*cli.Call
	layout     format.Options
	partitions []string
	// names is nil for all nodes, and so is inState.
	names                           map[string]bool
	inState                         func(nodes.State) bool
	byNode, exact, summary, reasons bool
	dead, responding, reservations  bool
}

func (r *report) options() []getopt.Option {
	setStates := func(text string) (err error) {
		r.inState, err = nodes.ParseStates(text)
		return err
	}
	setNodes := func(text string) error {
		names, err := hostlist.List(text).Names()
		r.names = map[string]bool{}
		for _, name := range names {
			r.names[name] = true
		}
		return err
	}
	return append([]getopt.Option{
		{Names: "partition p partitions", Value: "QUEUES", Help: "only these", Set: jobs.List(&r.partitions)},
		{Names: "nodes n node", Value: "HOSTS", Help: "only these", Set: setNodes},
		{Names: "states t state", Value: "STATES", Help: "only nodes in these, such as idle,mix", Set: setStates},
		getopt.Flag("dead d", "only nodes that do not answer", &r.dead),
		getopt.Flag("responding r", "only nodes that answer", &r.responding),
		getopt.Flag("Node N", "a line for each node in each queue", &r.byNode),
		getopt.Flag("exact e", "separate lines for nodes of different sizes", &r.exact),
		getopt.Flag("summarize s", "a line for each queue", &r.summary),
		getopt.Flag("list-reasons R", "the nodes that are out of service, and why", &r.reasons),
		getopt.Flag("reservation T", "list reservations", &r.reservations),
		getopt.Implied("noconvert", ""), getopt.Implied("future F", ""),
	}, r.layout.Declare()...)
}

func run(ctx context.Context, c *cli.Call) error {
	r := &report{Call: c}
	return call.LoadFailure(c, "partitions", r.run(ctx))
}

func (r *report) run(ctx context.Context) error {
	options := r.options()
	uses, operands, err := call.Scan(r.Call, options, getopt.Anywhere)
	if err != nil {
		return err
	}
	if len(operands) > 0 {
		return call.Errorf(r.Call, 1, "Unrecognized option: %.80s", operands[0])
	}
	variables := []getopt.Variable{{Name: "SINFO_PARTITION", Option: "partition"}, {Name: "SINFO_SORT", Option: "sort"}, {Name: "SLURM_CLUSTERS", Option: "clusters"}}
	if err := getopt.Apply(append(getopt.FromEnvironment(options, variables, os.LookupEnv), uses...)...); err != nil {
		return err
	}
	prefix, layout, keys := r.usualLayout()
	f, order, err := format.Choose(&r.layout, fields(), prefix, layout, keys)
	if err != nil {
		return err
	}
	client, err := api.FromEnvironment()
	if err != nil {
		return err
	}
	name, err := call.Cluster(ctx, r.Call, client, r.layout.Clusters)
	if err != nil {
		return err
	}
	return r.layout.Repeat(ctx, r.Call, func() error {
		if r.reservations {
			return r.printReservations(ctx, client)
		}
		cluster, err := nodes.Load(ctx, client)
		if err != nil {
			return err
		}
		groups := r.groups(cluster, f)
		order.Sort(groups)
		format.Print(r.Call, &r.layout, name, f, groups)
		return nil
	})
}

// usualLayout gives the prefix of the variables only where they may replace the format.
func (r *report) usualLayout() (prefix, layout, keys string) {
	switch wide := r.layout.Wide; {
	case r.summary:
		return "", "%#P %.5a %.10l %.16F %N", "R"
	case r.byNode && wide:
		return "", "%#9N %.6D %.#P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E", "N"
	case r.byNode:
		return "", "%#9N %.6D %.#P %6t", "N"
	case r.reasons && wide:
		return "", "%20E %12U %19H %6t %N", "E"
	case r.reasons:
		return "", "%20E %9u %19H %N", "E"
	case wide:
		return "", "%#P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %N", "R,-t"
	}
	return "SINFO", "%#P %.5a %.10l %.6D %.6t %N", "R,-t"
}

func (r *report) shows(n *nodes.Node) bool {
	state := n.State()
	silent := state.Mark == nodes.NotResponding
	switch {
	case r.names != nil && !r.names[n.Name], r.dead && !silent, r.responding && silent:
		return false
	case r.inState != nil:
		return r.inState(state)
	}
	return !r.reasons || state.Out()
}

// groups puts nodes on one line if the format does not tell them apart.
func (r *report) groups(cluster *nodes.Cluster, f format.Format[*group]) (groups []*group) {
	type member struct {
		group *group
		node  *nodes.Node
	}
	byKey := map[string]*group{}
	counted := map[member]bool{}
	for _, p := range cluster.Partitions {
		if r.partitions != nil && !slices.Contains(r.partitions, p.Name) {
			continue
		}
		shown := slices.DeleteFunc(slices.Clone(p.Nodes), func(n *nodes.Node) bool { return !r.shows(n) })
		if len(shown) == 0 && f.Has(partitionName) && !r.byNode {
			groups = append(groups, &group{cluster: cluster, partition: p})
		}
		for _, n := range shown {
			alone := &group{cluster, p, []*nodes.Node{n}}
			key := r.key(alone, f)
			g := byKey[key]
			if g == nil || r.byNode {
				g = alone
				byKey[key] = g
				groups = append(groups, g)
			} else if !counted[member{g, n}] {
				g.nodes = append(g.nodes, n)
			}
			counted[member{g, n}] = true
		}
	}
	return groups
}

func (r *report) key(g *group, f format.Format[*group]) string {
	var values []string
	for _, c := range f.Columns {
		if c.Kind != summed && (c.Kind != alikeIfExact || r.exact) {
			values = append(values, c.Value(g))
		}
	}
	return strings.Join(values, "\x00")
}

func (r *report) printReservations(ctx context.Context, client *api.Client) error {
	list, err := nodes.Reservations(ctx, client)
	if err != nil {
		return err
	}
	if len(list) == 0 {
		fmt.Fprintln(r.Stdout, nodes.NoReservations)
		return nil
	}
	width := len("RESV_NAME")
	for _, v := range list {
		width = max(width, len(v.ID))
	}
	const line = "%-*s  %8s  %19s  %19s  %11s  %s\n"
	if !r.layout.NoHeading {
		fmt.Fprintf(r.Stdout, line, width, "RESV_NAME", "STATE", "START_TIME", "END_TIME", "DURATION", "NODELIST")
	}
	clock := show.Clock{Format: os.Getenv(show.TimeFormatVariable), Now: time.Now()}
	for _, v := range list {
		fmt.Fprintf(r.Stdout, line, width, cli.Printable(v.ID), v.State, clock.Time(v.Start, "Unknown"), clock.Time(v.End, "Unknown"), v.Duration, v.NodeList)
	}
	return clock.Check()
}
