package slurm

import (
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// JobVariable is set in every job that has Slurm's variables.
const JobVariable = "SLURM_JOB_ID"

// DescribesJob reports whether a variable of a job is true only of that job, so that one which it submits must not inherit it.
func DescribesJob(name string) bool {
	switch name {
	case "SLURM_CONF", "SLURM_TIME_FORMAT", "SLURM_CLUSTERS", "SLURM_MPI_TYPE", "SLURM_EXIT_ERROR":
		return false
	}
	return strings.HasPrefix(name, "SLURM_") || strings.HasPrefix(name, "SLURMD_")
}

// NodeRun is one node's part of a job's current attempt, as its variables describe it.
type NodeRun struct {
	Job *job.Job
	// Rank is the node's place among the attempt's parts.
	Rank     int
	Cluster  string
	UID, GID int
}

// Variables describe the job and what it was given. Those that only repeat an option, such as
// SLURM_NTASKS, are set by the command that submits it, as in Slurm.
func (r NodeRun) Variables() map[string]string {
	j, a := r.Job, r.Job.Attempt
	own := a.Parts[r.Rank]
	id, nodes, hosts := strconv.FormatInt(RawID(j.ID), 10), strconv.Itoa(len(a.Parts)), NodeList(a)
	procs := make([]int, len(a.Parts))
	for i, p := range a.Parts {
		procs[i] = p.Slots.Len()
	}
	v := map[string]string{
		JobVariable:               id,
		"SLURM_JOBID":             id,
		"SLURM_JOB_NAME":          j.BaseName(),
		"SLURM_JOB_USER":          j.Owner,
		"SLURM_JOB_UID":           strconv.Itoa(r.UID),
		"SLURM_JOB_GID":           strconv.Itoa(r.GID),
		"SLURM_JOB_PARTITION":     j.Queue,
		"SLURM_CLUSTER_NAME":      r.Cluster,
		"SLURM_SUBMIT_DIR":        j.WorkDir,
		"SLURM_SUBMIT_HOST":       j.SubmitHost,
		"SLURM_JOB_NODELIST":      hosts,
		"SLURM_NODELIST":          hosts,
		"SLURM_JOB_NUM_NODES":     nodes,
		"SLURM_NNODES":            nodes,
		"SLURM_TASKS_PER_NODE":    FormatCounts(TasksPerNode(a)),
		"SLURM_JOB_CPUS_PER_NODE": FormatCounts(procs),
		"SLURM_CPUS_ON_NODE":      strconv.Itoa(procs[r.Rank]),
		"SLURMD_NODENAME":         own.Node,
		"SLURM_NODEID":            strconv.Itoa(r.Rank),
		"SLURM_PROCID":            "0",
		"SLURM_LOCALID":           "0",
		"SLURM_GTIDS":             "0",
	}
	setIf := func(name, value string) {
		if value != "" {
			v[name] = value
		}
	}
	setIf("SLURM_JOB_ACCOUNT", j.Account)
	setIf("SLURM_JOB_QOS", j.QOS)
	setIf("SLURM_JOB_RESERVATION", j.Resources.Reservation)
	if index, isElement := j.ID.Index(); isElement {
		v["SLURM_ARRAY_JOB_ID"] = strconv.FormatInt(j.ID.Number(), 10)
		v["SLURM_ARRAY_TASK_ID"] = strconv.Itoa(index)
	}
	if restarts := a.EarlierRuns(); restarts > 0 {
		v["SLURM_RESTART_COUNT"] = strconv.Itoa(restarts)
	}
	if each := j.Resources.PMem.Bytes(); each > 0 {
		v["SLURM_MEM_PER_CPU"] = strconv.FormatInt(Megabytes(each), 10)
	} else if own.Mem > 0 {
		v["SLURM_MEM_PER_NODE"] = strconv.FormatInt(Megabytes(own.Mem), 10)
	}
	if !own.GPUs.IsZero() {
		var indices []string
		for index := range own.GPUs.All() {
			indices = append(indices, strconv.Itoa(index))
		}
		v["SLURM_JOB_GPUS"] = strings.Join(indices, ",")
		v["SLURM_GPUS_ON_NODE"] = strconv.Itoa(len(indices))
	}
	return v
}

// NodeList is an attempt's nodes in their order, such as n[3-4],n1.
func NodeList(a *job.Attempt) string {
	var folded, run []string
	for _, p := range a.Parts {
		if len(run) > 0 && hostlist.Compare(run[len(run)-1], p.Node) > 0 {
			folded = append(folded, hostlist.Fold(run)...)
			run = nil
		}
		run = append(run, p.Node)
	}
	return strings.Join(append(folded, hostlist.Fold(run)...), ",")
}

// TasksPerNode counts the tasks that belong on each of an attempt's nodes.
func TasksPerNode(a *job.Attempt) []int {
	tasks := make([]int, len(a.Parts))
	for _, group := range a.TaskLayout() {
		tasks[group.Part] += group.Count
	}
	return tasks
}

// FormatCounts is a number for each node, as in 2(x3),1.
func FormatCounts(counts []int) string {
	var runs []string
	for len(counts) > 0 {
		n := 1
		for n < len(counts) && counts[n] == counts[0] {
			n++
		}
		text := strconv.Itoa(counts[0])
		if n > 1 {
			text += "(x" + strconv.Itoa(n) + ")"
		}
		runs = append(runs, text)
		counts = counts[n:]
	}
	return strings.Join(runs, ",")
}
