package sinfo

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/slurm/format"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/jobs"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/nodes"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// group is one line: nodes of a partition that are alike in what is shown. It may have none.
type group struct {
	cluster   *nodes.Cluster
	partition *nodes.Partition
	nodes     []*nodes.Node
}

type field = format.Field[*group]

// The kinds of field, by how they bear on which nodes share a line.
const (
	summed        = iota // not at all
	alike                // nodes that differ in it have lines of their own
	alikeIfExact         // so with --exact; otherwise the line has the least, and a +
	partitionName        // as alike, and a partition without nodes has a line too
)

func fields() []field {
	return slices.Concat(
		format.OfKind(partitionName,
			format.Text('P', "Partition", "PARTITION", markedName),
			format.Text('R', "PartitionName", "PARTITION", func(g *group) string { return g.partition.Name })),
		format.OfKind(alike, partitionFields()...), format.OfKind(alike, nodeFields()...),
		format.OfKind(alikeIfExact, sizeFields()...), summedFields())
}

func markedName(g *group) string {
	if g.partition.IsDefault {
		return g.partition.Name + "*"
	}
	return g.partition.Name
}

func limit(letter byte, names, heading, none string, value func(*nodes.Partition) resource.Duration) field {
	f := format.Text(letter, names, heading, func(g *group) string {
		if d := value(g.partition); d > 0 {
			return slurm.FormatShortDuration(d)
		}
		return none
	})
	f.Order = format.By(func(g *group) resource.Duration { return cmp.Or(value(g.partition), resource.MaxDuration) })
	return f
}

func availability(g *group) string {
	return strings.ToLower(strings.TrimSuffix(g.partition.State(), "IVE")) // inact
}

func jobSize(g *group) string {
	least, most := max(1, nodes.NodeBound(g.partition.Min)), nodes.NodeBound(g.partition.Max)
	switch most {
	case 0:
		return fmt.Sprintf("%d-infinite", least)
	case least:
		return strconv.Itoa(least)
	}
	return fmt.Sprintf("%d-%d", least, most)
}

func partitionFields() []field {
	fixed := format.Fixed[*group]
	return []field{
		format.Text('a', "Available", "AVAIL", availability),
		limit('l', "Time", "TIMELIMIT", "infinite", func(p *nodes.Partition) resource.Duration { return p.Max.Walltime }),
		limit('L', "DefaultTime", "DEFAULTTIME", "n/a", func(p *nodes.Partition) resource.Duration { return p.Default.Walltime }),
		format.Text('s', "Size", "JOB_SIZE", jobSize),
		format.Text('g', "Groups", "GROUPS", func(g *group) string { return cmp.Or(g.partition.Groups(), "all") }),
		format.Text('S', "AllocNodes", "ALLOCNODES", func(g *group) string { return cmp.Or(g.partition.SubmitHosts(), "all") }),
		format.Number('I', "PriorityJobFactor", "PRIO_JOB_FACTOR", func(g *group) int64 { return cmp.Or(g.partition.Priority, 1) }),
		format.Text('V', "Cluster", "CLUSTER", func(g *group) string { return g.cluster.Name }),
		fixed('p', "PriorityTier", "PRIO_TIER", "1"),
		fixed('r', "Root", "ROOT", "no"),
		fixed('h', "OverSubscribe", "OVERSUBSCRIBE", "NO"),
		fixed('B', "MaxCPUsPerNode", "MAX_CPUS_PER_NODE", "UNLIMITED"),
	}
}

// ofNode shows the first node, since the others are alike.
func ofNode(letter byte, names, heading string, value func(*nodes.Node) string) field {
	return format.Text(letter, names, heading, func(g *group) string {
		if len(g.nodes) == 0 {
			return "n/a"
		}
		return value(g.nodes[0])
	})
}

func ofState(letter byte, names, heading string, value func(nodes.State) string) field {
	f := ofNode(letter, names, heading, func(n *nodes.Node) string { return value(n.State()) })
	f.Order = format.By(func(g *group) int {
		if len(g.nodes) == 0 {
			return 0
		}
		return g.nodes[0].State().Rank()
	})
	return f
}

func inHostOrder(f field) field {
	first := func(g *group) string {
		if len(g.nodes) == 0 {
			return ""
		}
		return g.nodes[0].Name
	}
	f.Order = func(a, b *group) int { return hostlist.Compare(first(a), first(b)) }
	return f
}

func nodeFields() []field {
	name := func(n *nodes.Node) string { return n.Name }
	features := func(n *nodes.Node) string { return jobs.OrNull(n.Features()) }
	return []field{
		ofState('t', "StateCompact", "STATE", nodes.State.Short),
		ofState('T', "StateLong", "STATE", nodes.State.Long),
		ofState(0, "StateComplete", "STATECOMPLETE", nodes.State.Complete),
		inHostOrder(ofNode('n', "NodeHost", "HOSTNAMES", name)),
		inHostOrder(ofNode('o', "NodeAddr", "NODE_ADDR", name)),
		ofNode('f', "Features", "AVAIL_FEATURES", features),
		ofNode('b', "features_act", "ACTIVE_FEATURES", features),
		ofNode('G', "Gres", "GRES", func(n *nodes.Node) string { return jobs.OrNull(n.Gres(false)) }),
		ofNode(0, "GresUsed", "GRES_USED", func(n *nodes.Node) string { return cmp.Or(n.Gres(true), "gpu:0") }),
		ofNode(0, "AllocMem", "ALLOCMEM", func(n *nodes.Node) string { return strconv.FormatInt(slurm.Megabytes(n.Used.Mem), 10) }),
		ofNode('E', "Reason", "REASON", func(n *nodes.Node) string { return cmp.Or(n.Reason(), "none") }),
		ofNode(0, "Comment", "COMMENT", func(n *nodes.Node) string { return jobs.OrNull(n.Note) }),
		ofNode('v', "Version", "VERSION", func(n *nodes.Node) string { return cmp.Or(n.Facts.Version, "N/A") }),
		// Who took a node out, and when, is in the audit log.
		format.Fixed[*group]('u', "User", "USER", "Unknown"),
		format.Fixed[*group]('U', "UserLong", "USER", "Unknown"),
		format.Fixed[*group]('H', "TimeStamp", "TIMESTAMP", "Unknown"),
	}
}

func bounds(g *group, value func(*nodes.Node) float64) (least, most float64) {
	for i, n := range g.nodes {
		v := value(n)
		if i == 0 || v < least {
			least = v
		}
		most = max(most, v)
	}
	return least, most
}

// measured shows the least value. If the nodes differ, more gives what follows it.
func measured(letter byte, names, heading string, decimals int, value func(*nodes.Node) float64, more func(most string) string) field {
	f := format.Text(letter, names, heading, func(g *group) string {
		least, most := bounds(g, value)
		text := strconv.FormatFloat(least, 'f', decimals, 64)
		if most > least {
			text += more(strconv.FormatFloat(most, 'f', decimals, 64))
		}
		return text
	})
	f.Order = format.By(func(g *group) float64 {
		least, _ := bounds(g, value)
		return least
	})
	return f
}

// sizeFields count each slot as a socket with one core and one thread, as Slurm does if told only a node's processors.
func sizeFields() []field {
	plus := func(string) string { return "+" }
	upTo := func(most string) string { return "-" + most }
	procs := func(n *nodes.Node) float64 { return float64(n.NP) }
	sockets := measured('X', "Sockets", "SOCKETS", 0, procs, plus)
	fixed := format.Fixed[*group]
	return []field{
		measured('c', "CPUs", "CPUS", 0, procs, plus),
		measured('m', "Memory", "MEMORY", 0, func(n *nodes.Node) float64 { return float64(n.Mem / slurm.Megabyte) }, plus),
		measured('e', "FreeMem", "FREE_MEM", 0, func(n *nodes.Node) float64 { return float64(n.Load.AvailableMem / slurm.Megabyte) }, upTo),
		measured('O', "CPUsLoad", "CPU_LOAD", 2, func(n *nodes.Node) float64 { return n.Load.Average }, upTo),
		sockets,
		format.Text('z', "SocketCoreThread", "S:C:T", func(g *group) string { return sockets.Value(g) + ":1:1" }),
		fixed('Y', "Cores", "CORES", "1"),
		fixed('Z', "Threads", "THREADS", "1"),
		fixed('d', "Disk", "TMP_DISK", "0"),
		fixed('w', "Weight", "WEIGHT", "1"),
	}
}

// tally is a number of nodes or processors by their use.
type tally struct{ allocated, idle, other int }

func (t tally) String() string {
	return fmt.Sprintf("%d/%d/%d/%d", t.allocated, t.idle, t.other, t.allocated+t.idle+t.other)
}

func (g *group) tallies() (hosts, procs tally) {
	for _, n := range g.nodes {
		state := n.State()
		switch {
		case state.Busy():
			hosts.allocated++
		case state.Out():
			hosts.other++
		default:
			hosts.idle++
		}
		procs.allocated += n.Used.CPUs
		if state.Out() {
			procs.other += n.NP - n.Used.CPUs
		} else {
			procs.idle += n.NP - n.Used.CPUs
		}
	}
	return hosts, procs
}

func summedFields() []field {
	return []field{
		inHostOrder(format.Text('N', "NodeList", "NODELIST", func(g *group) string { return nodes.Fold(g.nodes) })),
		format.Number('D', "Nodes", "NODES", func(g *group) int { return len(g.nodes) }),
		format.Text('A', "NodeAI", "NODES(A/I)", func(g *group) string {
			hosts, _ := g.tallies()
			return fmt.Sprintf("%d/%d", hosts.allocated, hosts.idle)
		}),
		format.Text('F', "NodeAIOT", "NODES(A/I/O/T)", func(g *group) string {
			hosts, _ := g.tallies()
			return hosts.String()
		}),
		format.Text('C', "CPUsState", "CPUS(A/I/O/T)", func(g *group) string {
			_, procs := g.tallies()
			return procs.String()
		}),
	}
}
