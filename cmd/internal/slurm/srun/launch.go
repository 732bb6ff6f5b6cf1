package srun

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/steps"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/step"
)

// plan is a step that has been granted, with the place of each rank.
type plan struct {
	*options
	*step.Grant
	// nodeOf has each rank's place among the shares, and ranks the reverse.
	nodeOf []int
	ranks  [][]int
	// commands is nil unless the ranks differ in theirs.
	commands              [][]string
	stdin, stdout, stderr steps.Route
	dir                   string
	// oneFile says that both streams go to the same file once they have come to srun.
	oneFile bool
	// terminal is nil unless the first task gets one.
	terminal *step.Size
}

func newPlan(o *options, g *step.Grant) (p *plan, err error) {
	p = &plan{options: o, Grant: g, ranks: make([][]int, len(g.Shares))}
	p.stdin, p.stdout, p.stderr = steps.ParseRoute(o.Stdin), steps.ParseRoute(o.Stdout), steps.ParseRoute(cmp.Or(o.Stderr, o.Stdout))
	if o.hostOfRank == nil {
		p.nodeOf = o.distribution.Deal(p.tasksPerNode())
	} else {
		places := map[string]int{}
		for node := range g.Shares {
			places[p.host(node)] = node
		}
		for _, host := range o.hostOfRank {
			p.nodeOf = append(p.nodeOf, places[host])
		}
	}
	for rank, node := range p.nodeOf {
		p.ranks[node] = append(p.ranks[node], rank)
	}
	if o.multiProg {
		if p.commands, err = o.programs.For(len(p.nodeOf)); err != nil {
			return nil, fmt.Errorf("%s: %w", o.words[0], err)
		}
	}
	p.dir = o.Chdir
	if !filepath.IsAbs(p.dir) {
		var here string
		here, err = os.Getwd()
		p.dir = filepath.Join(here, p.dir)
	}
	return p, err
}

func (p *plan) host(node int) string { return p.Job.Attempt.Parts[p.Shares[node].Part].Node }

func (p *plan) tasksPerNode() []int {
	tasks := make([]int, len(p.Shares))
	for node, share := range p.Shares {
		tasks[node] = share.Tasks
	}
	return tasks
}

// name is such as 12.3.
func (p *plan) name() string { return fmt.Sprintf("%d.%d", slurm.RawID(p.Job.ID), p.Number) }

// path fills in a pattern for a rank.
func (p *plan) path(pattern string, rank int) string {
	node := p.nodeOf[rank]
	path := slurm.Writer{Job: p.Job, Step: strconv.Itoa(p.Number), Host: p.host(node), Node: node, Task: rank}.Expand(pattern)
	if filepath.IsAbs(path) {
		return path
	}
	return p.dir + "/" + path
}

func asBytes(words []string) (list [][]byte) {
	for _, word := range words {
		list = append(list, []byte(word))
	}
	return list
}

func entries(variables map[string]string) (list []string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		list = append(list, name+"="+variables[name])
	}
	return list
}

// jobVariables describe a job apart from any of its nodes.
func jobVariables(j *job.Job, cluster string) map[string]string {
	v := slurm.NodeRun{Job: j, Cluster: cluster, UID: os.Getuid(), GID: os.Getgid()}.Variables()
	for _, name := range []string{"SLURMD_NODENAME", "SLURM_NODEID", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_GTIDS",
		"SLURM_CPUS_ON_NODE", "SLURM_JOB_GPUS", "SLURM_GPUS_ON_NODE"} {
		delete(v, name)
	}
	return v
}

// variables are those that all the step's tasks have.
func (p *plan) variables(exported []string) map[string]string {
	v := map[string]string{}
	if p.Job.Dialect != job.Slurm {
		_, cluster, _ := strings.Cut(os.Getenv("PBS_JOBID"), ".")
		v = jobVariables(p.Job, cluster)
	}
	// A node gives these values of its own, but a script that has set them means its tasks to have them.
	for _, name := range []string{"TMPDIR", "HOME", "OMP_NUM_THREADS"} {
		if value := lookUp(exported, name); value != "" && p.job.cookie != "" {
			v[name] = value
		}
	}
	own := job.Attempt{}
	for _, share := range p.Shares {
		own.Parts = append(own.Parts, p.Job.Attempt.Parts[share.Part])
	}
	id, nodes, tasks, each := strconv.Itoa(p.Number), strconv.Itoa(len(p.Shares)), strconv.Itoa(len(p.nodeOf)), slurm.FormatCounts(p.tasksPerNode())
	maps.Copy(v, map[string]string{
		"SLURM_STEP_ID": id, "SLURM_STEPID": id, "SLURM_STEP_NODELIST": slurm.NodeList(&own), "SLURM_STEP_NUM_NODES": nodes,
		"SLURM_STEP_NUM_TASKS": tasks, "SLURM_STEP_TASKS_PER_NODE": each, "SLURM_DISTRIBUTION": p.distribution.String(), "PWD": p.dir,
	})
	if !p.preserveEnv {
		maps.Copy(v, map[string]string{"SLURM_NNODES": nodes, "SLURM_NTASKS": tasks, "SLURM_NPROCS": tasks, "SLURM_TASKS_PER_NODE": each})
	}
	if p.ProcsPerTask > 0 {
		v["SLURM_CPUS_PER_TASK"] = strconv.Itoa(p.ProcsPerTask)
	}
	return v
}

// launches has the order for each node.
func (p *plan) launches(exported []string) []*step.Launch {
	umask := syscall.Umask(0)
	syscall.Umask(umask)
	tasks := len(p.nodeOf)
	all := step.Launch{
		Number: p.Number, Words: asBytes(p.words), Dir: []byte(p.dir), Umask: umask,
		Whole: tasks > 1 && !p.unbuffered, Append: p.Append,
	}
	if tasks > 1 && !p.noPMI {
		all.World = &step.World{Name: "step_" + p.name(), Size: tasks, Mapping: step.Mapping(p.nodeOf)}
	}
	shared := asBytes(entries(p.variables(exported)))
	launches := make([]*step.Launch, len(p.Shares))
	for node, share := range p.Shares {
		l := all
		l.Slots = p.Job.Attempt.Parts[share.Part].Slots.Len()
		l.Variables = slices.Concat(shared, asBytes(entries(p.nodeVariables(node))))
		procs, gpus := slices.Collect(share.Procs.All()), slices.Collect(share.GPUs.All())
		for local, rank := range p.ranks[node] {
			t := p.task(rank, local)
			t.GPUs = share.GPUs
			if p.GPUsPerTask > 0 {
				t.GPUs = portion(gpus, local, p.GPUsPerTask)
			}
			if len(procs) < l.Slots {
				t.Procs = share.Procs
			}
			if p.bind {
				t.Procs = portion(procs, local, max(1, cmp.Or(p.ProcsPerTask, len(procs)/share.Tasks)))
			}
			l.Tasks = append(l.Tasks, t)
		}
		launches[node] = &l
	}
	return launches
}

// portion is one task's part of the list, which begins again if it is used up.
func portion(list []int, local, each int) idset.Set {
	ids := make([]int, each)
	for i := range ids {
		ids[i] = list[(local*each+i)%len(list)]
	}
	return idset.Of(ids...)
}

func commas(numbers []int) string {
	words := make([]string, len(numbers))
	for i, n := range numbers {
		words[i] = strconv.Itoa(n)
	}
	return strings.Join(words, ",")
}

func (p *plan) nodeVariables(node int) map[string]string {
	share := p.Shares[node]
	v := map[string]string{
		"SLURMD_NODENAME":    p.host(node),
		"SLURM_NODEID":       strconv.Itoa(node),
		"SLURM_GTIDS":        commas(p.ranks[node]),
		"SLURM_CPUS_ON_NODE": strconv.Itoa(share.Procs.Len()),
	}
	var gpus []int
	for place, index := range slices.Collect(p.Job.Attempt.Parts[share.Part].GPUs.All()) {
		if share.GPUs.IsZero() || share.GPUs.Has(place) {
			gpus = append(gpus, index)
		}
	}
	if gpus != nil {
		v["SLURM_STEP_GPUS"] = commas(gpus)
		v["SLURM_GPUS_ON_NODE"] = strconv.Itoa(len(gpus))
	}
	return v
}

func (p *plan) task(rank, local int) step.Task {
	t := step.Task{
		Rank: rank, Variables: asBytes([]string{"SLURM_PROCID=" + strconv.Itoa(rank), "SLURM_LOCALID=" + strconv.Itoa(local)}),
		Stdin: p.stream(p.stdin, rank), Stdout: p.stream(p.stdout, rank), Stderr: p.stream(p.stderr, rank),
	}
	t.Joined = bytes.Equal(t.Stdout.Path, t.Stderr.Path) && (t.Stdout.Path != nil || p.oneFile)
	if p.commands != nil {
		t.Words = asBytes(slices.Concat(p.commands[rank], p.words[1:]))
	}
	if p.label {
		t.Label = fmt.Sprintf("%*d: ", len(strconv.Itoa(len(p.nodeOf)-1)), rank)
	}
	if rank == 0 {
		t.Terminal = p.terminal
	}
	return t
}

func (p *plan) stream(route steps.Route, rank int) step.Stream {
	switch {
	case !route.Has(rank):
		return step.Stream{Path: []byte(os.DevNull)}
	case route.OnNodes:
		return step.Stream{Path: []byte(p.path(route.File, rank))}
	}
	return step.Stream{}
}
