package request

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Geometry is the options that size and place a job, or a step. A zero field was not given.
type Geometry struct {
	// Nodes and MaxNodes are equal unless -N gave a range.
	Nodes, MaxNodes                int
	Tasks, TasksPerNode            int
	ProcsPerTask, MinProcs         int
	GPUs, GPUsPerNode, GPUsPerTask int
	TasksPerGPU, ProcsPerGPU       int
	GPUType                        string
	Memory                         Memory
	NodeList, Exclude              hostlist.List
	Constraint                     Constraint
	WholeNodes, Overcommit         bool
}

// Memory is one of --mem, --mem-per-cpu and --mem-per-gpu.
type Memory struct {
	Per   Unit
	Bytes int64 // 0 for each node is all that it has
}

// Unit is what an amount is for.
type Unit int

// The units.
const (
	PerNode Unit = iota + 1
	PerProc
	PerGPU
)

// piece is what count alike nodes each give to the job, or what count tasks need if they may lie anywhere.
type piece struct {
	count, tasks, procs, gpus int
	mem                       int64
}

// place adds the geometry to the other resources.
func (g Geometry) place(l resource.List, list func() ([]api.Node, error)) (resource.List, job.Hosts, error) {
	listed, err := g.NodeList.Names()
	if err != nil {
		return l, job.Hosts{}, err
	}
	hosts := g.settleCounts(len(listed))
	if err := g.check(); err != nil {
		return l, hosts, err
	}
	var nodes []api.Node
	if g.needsNodes() {
		if nodes, err = list(); err != nil {
			return l, hosts, err
		}
		if nodes, err = g.eligible(nodes, &hosts); err != nil {
			return l, hosts, err
		}
	}
	l.Feature = strings.Join(g.Constraint.required(), ":")
	l.GPUType = g.GPUType
	if g.Memory.Per == PerProc {
		l.PMem = resource.Bytes(g.Memory.Bytes)
	}
	if g.isFree() {
		task := piece{count: g.Tasks, tasks: 1, procs: max(1, g.ProcsPerTask), gpus: g.GPUsPerTask}
		l.Select = g.spell(g.withMemory(task))
		return l, hosts, nil
	}
	pieces := g.fewestNodes(nodes)
	if len(pieces) == 1 && pieces[0].count == 1 {
		if pieces[0].mem > 0 {
			l.Mem = resource.Bytes(pieces[0].mem)
		}
		pieces[0].mem = 0
		if g.leavesSizeOpen() {
			l.GPUs = pieces[0].gpus
			return l, hosts, nil
		}
	} else {
		l.Place = resource.Place(resource.Scattered)
	}
	l.Select = g.spell(pieces...)
	return l, hosts, nil
}

// settleCounts works out the numbers of nodes and tasks that follow from the others. listed is the length of NodeList.
func (g *Geometry) settleCounts(listed int) job.Hosts {
	if g.Tasks == 0 && g.GPUsPerTask > 0 {
		g.Tasks = g.GPUs / g.GPUsPerTask
	}
	if g.Tasks == 0 {
		g.Tasks = g.TasksPerGPU * g.GPUs
	}
	if g.Tasks == 0 && g.TasksPerNode == 0 {
		g.TasksPerNode = g.TasksPerGPU * g.GPUsPerNode
	}
	if g.Tasks > 0 {
		g.MaxNodes = min(cmp.Or(g.MaxNodes, g.Tasks), g.Tasks)
		g.Nodes = min(g.Nodes, g.Tasks)
	}
	if g.Tasks > 0 && g.TasksPerNode > 0 {
		g.Nodes = max(g.Nodes, (g.Tasks+g.TasksPerNode-1)/g.TasksPerNode)
	}
	if g.MaxNodes > 0 && listed > g.MaxNodes {
		g.Nodes = cmp.Or(g.Nodes, g.MaxNodes)
		return job.Hosts{Only: g.NodeList, Exclude: g.Exclude}
	}
	g.Nodes = max(g.Nodes, listed)
	return job.Hosts{Include: g.NodeList, Exclude: g.Exclude}
}

func (g Geometry) check() error {
	hasGPUs := g.GPUs+g.GPUsPerNode+g.GPUsPerTask > 0
	switch {
	case g.MaxNodes > 0 && g.Nodes > g.MaxNodes:
		return fmt.Errorf("%d tasks need %d nodes with --ntasks-per-node=%d, but --nodes allows %d", g.Tasks, g.Nodes, g.TasksPerNode, g.MaxNodes)
	case !hasGPUs && (g.ProcsPerGPU > 0 || g.TasksPerGPU > 0 || g.Memory.Per == PerGPU):
		return errors.New("--cpus-per-gpu, --ntasks-per-gpu and --mem-per-gpu need GPUs: ask for them with --gpus or --gres")
	case g.ProcsPerGPU > 0 && g.ProcsPerTask > 0:
		return errors.New("--cpus-per-task and --cpus-per-gpu are mutually exclusive")
	case g.GPUs > 0 && g.GPUs < g.Nodes:
		return fmt.Errorf("--gpus=%d is less than one for each of %d nodes", g.GPUs, g.Nodes)
	case g.GPUs > 0 && g.GPUsPerTask > 0 && g.GPUs != g.GPUsPerTask*g.Tasks:
		return fmt.Errorf("--gpus=%d is not --gpus-per-task=%d for each task", g.GPUs, g.GPUsPerTask)
	case g.GPUs > 0 && g.GPUsPerNode > 0 && !g.gpusFillNodes():
		return fmt.Errorf("--gpus=%d is not %d for each node", g.GPUs, g.GPUsPerNode)
	}
	return nil
}

// gpusFillNodes reports whether GPUs is GPUsPerNode times a number of nodes that is allowed.
func (g Geometry) gpusFillNodes() bool {
	nodes := g.GPUs / g.GPUsPerNode
	return g.GPUs%g.GPUsPerNode == 0 && nodes >= g.Nodes && (g.MaxNodes == 0 || nodes <= g.MaxNodes)
}

// isFree reports whether the tasks may lie on any nodes, since nothing is asked of each node.
func (g Geometry) isFree() bool {
	perNode := g.Nodes+g.MinProcs+g.GPUsPerNode+g.ProcsPerGPU > 0 || g.GPUs > 0 && g.GPUsPerTask == 0
	return g.Tasks > 1 && !perNode && g.Memory.Per != PerNode && !g.WholeNodes && !g.Overcommit
}

// leavesSizeOpen reports whether no option speaks of processors, so that those of the queue or of #PBS lines hold.
func (g Geometry) leavesSizeOpen() bool {
	return g.Nodes+g.Tasks+g.TasksPerNode+g.ProcsPerTask+g.MinProcs+g.ProcsPerGPU+g.GPUs == 0 && !g.WholeNodes
}

// nodeRange is the numbers of nodes to choose from.
func (g Geometry) nodeRange() (least, most int) {
	least = max(1, g.Nodes)
	if g.GPUs > 0 && g.GPUsPerNode > 0 {
		return g.GPUs / g.GPUsPerNode, g.GPUs / g.GPUsPerNode
	}
	if g.Tasks == 0 && g.GPUs == 0 || g.TasksPerNode > 0 && g.GPUs == 0 {
		return least, least
	}
	return least, max(least, min(cmp.Or(g.MaxNodes, resource.MaxCount), cmp.Or(g.GPUs, resource.MaxCount)))
}

func (g Geometry) wantsAllMemory() bool { return g.Memory == Memory{Per: PerNode} }

func (g Geometry) needsNodes() bool {
	least, most := g.nodeRange()
	return least < most && !g.isFree() || g.WholeNodes || g.wantsAllMemory() || g.Constraint.hasChoice()
}

// eligible narrows the nodes to those that the job may have. A constraint with a choice becomes a list of hosts.
func (g Geometry) eligible(nodes []api.Node, hosts *job.Hosts) ([]api.Node, error) {
	only, onlyErr := nameSet(hosts.Only)
	excluded, err := nameSet(hosts.Exclude)
	if err := cmp.Or(err, onlyErr); err != nil {
		return nil, err
	}
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n api.Node) bool {
		return excluded[n.Name] || len(only) > 0 && !only[n.Name] || !g.Constraint.holds(n.Properties)
	})
	if g.Constraint.hasChoice() {
		if len(nodes) == 0 {
			return nil, &api.Error{Code: api.UnknownNode, About: job.AboutProperty, Cause: "no node of the partition has the features of --constraint"}
		}
		names := make([]string, len(nodes))
		for i, n := range nodes {
			names[i] = n.Name
		}
		hosts.Only = hostlist.List(strings.Join(hostlist.Fold(names), ","))
	}
	// The size of the nodes that the job must have is what counts, if it needs no others.
	included, err := nameSet(hosts.Include)
	named := slices.DeleteFunc(slices.Clone(nodes), func(n api.Node) bool { return !included[n.Name] })
	if len(named) == g.Nodes && len(named) > 0 && fits(g.divide(g.Nodes), sizesOf(named)) {
		return named, err
	}
	return nodes, err
}

func nameSet(list hostlist.List) (map[string]bool, error) {
	names, err := list.Names()
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set, err
}

// size is what a node has. Its memory is 0 if that is not known.
type size struct {
	procs, gpus int
	mem         int64
}

func sizesOf(nodes []api.Node) map[size]int {
	sizes := map[size]int{}
	for _, n := range nodes {
		sizes[size{n.NP, n.GPUs, n.Mem}]++
	}
	return sizes
}

func (s size) holds(p piece) bool {
	return s.procs >= p.procs && s.gpus >= p.gpus && (s.mem == 0 || s.mem >= p.mem)
}

// fits takes the pieces in falling order of size.
func fits(pieces []piece, sizes map[size]int) bool {
	needed := 0
	for _, p := range pieces {
		needed += p.count
		found := 0
		for s, count := range sizes {
			if s.holds(p) {
				found += count
			}
		}
		if found < needed {
			return false
		}
	}
	return true
}

// fewestNodes divides the job among the least number of nodes that can hold it. If none
// can, it takes the least that is allowed, and the server says what is wrong with that.
func (g Geometry) fewestNodes(nodes []api.Node) []piece {
	least, most := g.nodeRange()
	sizes, pieces := sizesOf(nodes), g.divide(least)
	for n := least; n <= min(most, len(nodes)); n++ {
		if tried := g.divide(n); fits(tried, sizes) {
			pieces = tried
			break
		}
	}
	for i, p := range pieces {
		pieces[i] = g.fill(p, sizes)
	}
	if g.Memory.Per == PerProc {
		for i := range pieces {
			pieces[i].mem = 0 // it is asked for as pmem
		}
	}
	return pieces
}

// divide shares tasks and GPUs evenly among n nodes. The first get what is left over.
func (g Geometry) divide(n int) (pieces []piece) {
	tasks := cmp.Or(g.Tasks, n*max(1, g.TasksPerNode))
	share := func(total, node int) int { return (total + n - 1 - node) / n }
	bounds := []int{0, tasks % n, g.GPUs % n, n}
	slices.Sort(bounds)
	bounds = slices.Compact(bounds)
	for i, first := range bounds[:len(bounds)-1] {
		p := piece{count: bounds[i+1] - first, tasks: share(tasks, first)}
		p.gpus = max(cmp.Or(p.tasks*g.GPUsPerTask, share(g.GPUs, first)), g.GPUsPerNode)
		p.procs = p.tasks * max(1, g.ProcsPerTask)
		if g.Overcommit {
			p.procs = max(1, g.ProcsPerTask)
		}
		p.procs = max(p.procs, g.MinProcs, p.gpus*g.ProcsPerGPU)
		p = g.withMemory(p)
		if g.Memory.Per == PerProc {
			p.mem = times(g.Memory.Bytes, p.procs)
		}
		pieces = append(pieces, p)
	}
	return pieces
}

func (g Geometry) withMemory(p piece) piece {
	switch g.Memory.Per {
	case PerNode:
		p.mem = g.Memory.Bytes
	case PerGPU:
		p.mem = times(g.Memory.Bytes, p.gpus)
	}
	return p
}

// times stops at the largest size, so that it cannot overflow.
func times(bytes int64, n int) int64 {
	if n > 0 && bytes > resource.MaxBytes/int64(n) {
		return resource.MaxBytes
	}
	return bytes * int64(n)
}

// fill gives a piece the processors or memory of a whole node, if it asks for that: those of the smallest that holds it.
func (g Geometry) fill(p piece, sizes map[size]int) piece {
	var procs []int
	var mem []int64
	for s := range sizes {
		if s.holds(p) {
			procs = append(procs, s.procs)
			mem = append(mem, s.mem)
		}
	}
	if len(procs) == 0 {
		return p
	}
	if g.WholeNodes {
		whole := slices.Min(procs)
		if least := slices.Min(mem); g.Memory.Per == PerProc && g.Memory.Bytes > 0 && least > 0 {
			whole = int(min(int64(whole), least/g.Memory.Bytes))
		}
		p.procs = max(p.procs, whole)
		if g.Tasks == 0 && g.TasksPerNode == 0 {
			p.tasks = p.procs / max(1, g.ProcsPerTask)
		}
	}
	if g.wantsAllMemory() {
		p.mem = slices.Min(mem)
	}
	return p
}

// spell is the pieces as the chunks of select=.
func (g Geometry) spell(pieces ...piece) string {
	chunks := make([]string, len(pieces))
	for i, p := range pieces {
		chunks[i] = fmt.Sprintf("%d:ncpus=%d:mpiprocs=%d:ompthreads=%d", p.count, p.procs, p.tasks, max(1, g.ProcsPerTask))
		if p.gpus > 0 {
			chunks[i] += ":ngpus=" + strconv.Itoa(p.gpus)
		}
		if p.mem > 0 {
			chunks[i] += ":mem=" + resource.Bytes(p.mem).String()
		}
	}
	return strings.Join(chunks, "+")
}

// askedTasks is the number of tasks of a placed job, or 0 if no option gave or implied one.
func (g Geometry) askedTasks(placed resource.List) (tasks int) {
	if g.Tasks+g.TasksPerNode+g.TasksPerGPU == 0 && (g.GPUsPerTask == 0 || g.GPUs == 0) {
		return 0
	}
	shape, _ := placed.Shape() // the server refuses a bad one
	for _, c := range shape {
		tasks += c.Count * c.Tasks.Count
	}
	return tasks
}
