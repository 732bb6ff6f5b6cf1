package srun

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/request"
	"github.com/torsion-hpc/torsion/runtime/node/step"
)

// lookUp is the last value of a variable, or "".
func lookUp(environ []string, name string) string {
	for _, entry := range slices.Backward(environ) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// withoutJob leaves out the variables that are true only of the job that the command runs in.
func withoutJob(environ []string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slurm.DescribesJob(name) || slices.Contains([]string{"PBS_JOBID", "PBS_JOBCOOKIE", api.CookieVariable}, name)
	})
}

// want is the options, with the job's number of tasks where they give none.
func (r *run) want(ctx context.Context) (w step.Want, err error) {
	w = step.Want{
		Name:  cmp.Or(r.Given.Name, filepath.Base(r.words[0])),
		Tasks: r.Tasks, TasksPerNode: r.TasksPerNode, Nodes: r.Nodes, MaxNodes: r.MaxNodes, Skip: r.relative, Pack: r.distribution.Pack,
		GPUs: r.GPUs, GPUsPerNode: r.GPUsPerNode, GPUsPerTask: r.GPUsPerTask, ProcsPerTask: r.ProcsPerTask,
		// A shell holds nothing, or else no step could be started from it.
		Overlap: r.overlap || r.pty, Overcommit: r.Overcommit,
	}
	if w.Tasks == 0 {
		w.Tasks = r.TasksPerGPU * r.GPUs
	}
	if w.Tasks == 0 && r.job.inherits {
		w.Tasks, _ = strconv.Atoi(lookUp(r.environ, "SLURM_NTASKS")) // unset unless the job has asked for some
		w.AsLaidOut = r.job.isPBS && w.Nodes == 0
	}
	if w.TasksPerNode > 0 && w.Tasks > 0 {
		r.fitTasksPerNode(&w)
	}
	gpusPerTask := cmp.Or(w.GPUsPerTask, w.GPUs/max(1, w.Tasks), w.GPUsPerNode/max(1, w.Tasks), 1)
	w.ProcsPerTask = cmp.Or(w.ProcsPerTask, r.ProcsPerGPU*gpusPerTask)
	w.Exact = r.exact || w.ProcsPerTask > 0
	switch r.Memory.Per {
	case request.PerNode:
		w.MemPerNode = r.Memory.Bytes
	case request.PerProc:
		w.MemPerProc = r.Memory.Bytes
	case request.PerGPU:
		w.MemPerProc = r.Memory.Bytes * int64(gpusPerTask) / int64(max(1, w.ProcsPerTask))
	}
	return w, r.chooseNodes(ctx, &w)
}

// fitTasksPerNode lets the number of tasks win, as Slurm does.
func (r *run) fitTasksPerNode(w *step.Want) {
	jobNodes, _ := strconv.Atoi(lookUp(r.environ, "SLURM_JOB_NUM_NODES")) // 0 if it is not known
	nodes := cmp.Or(w.MaxNodes, jobNodes)
	if nodes > 0 && w.Tasks > nodes*w.TasksPerNode {
		r.sayf("Warning: can't honor --ntasks-per-node set to %d which doesn't match the requested tasks %d with the number of requested nodes %d. Ignoring --ntasks-per-node.",
			w.TasksPerNode, w.Tasks, nodes)
		w.TasksPerNode = 0
	}
}

func (r *run) chooseNodes(ctx context.Context, w *step.Want) (err error) {
	if r.hostOfRank != nil {
		w.TasksOn = map[string]int{}
		for _, host := range r.hostOfRank {
			w.TasksOn[host]++
		}
		return nil
	}
	if w.Include, err = r.NodeList.Names(); err != nil {
		return err
	}
	if w.Exclude, err = r.Exclude.Names(); err != nil || r.Constraint == nil {
		return err
	}
	all, err := r.client.Nodes(ctx)
	w.Exclude = append(w.Exclude, r.Constraint.Failing(all.Nodes)...)
	return err
}

// refusalWords are Slurm's for a refusal.
func refusalWords(refusal *step.Refusal) string {
	switch refusal.Lack {
	case step.LacksNodes:
		return "Requested node configuration is not available"
	case step.LacksProcs:
		return "More processors requested than permitted"
	case step.LacksGPUs:
		return "Invalid generic resource (gres) specification"
	case step.LacksMemory:
		return "Memory required by task is not available"
	}
	return "Invalid argument"
}
