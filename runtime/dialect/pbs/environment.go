package pbs

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/release"
)

// NodeFileVariable names the file of a job's nodes. Every process of a job has it, hooks included.
const NodeFileVariable = "PBS_NODEFILE"

// OptionalVariables are those that only some jobs get. A job must not inherit them from the job that submitted it.
func OptionalVariables() []string {
	return []string{"PBS_ARRAYID", "PBS_ARRAY_INDEX", "PBS_ARRAY_ID", "PBS_JOBDIR", "PBS_O_INITDIR", "PBS_WALLTIME", ProcsVariable}
}

// These have the processors for each task.
const (
	ProcsVariable   = "NCPUS"
	ThreadsVariable = "OMP_NUM_THREADS"
)

// NodeRun is one node's part of a job's current attempt, as its variables describe it.
type NodeRun struct {
	Job *job.Job
	// Rank is the node's place among the attempt's parts.
	Rank   int
	Server string
	Cookie string
	// These are paths on the node.
	NodeFile, GPUFile, TmpDir string
}

// ScriptVariables is what the script and the tasks get.
func (r NodeRun) ScriptVariables() map[string]string {
	j := r.Job
	_, firstTask := j.Attempt.TaskLayout().First(r.Rank)
	v := r.allocation()
	maps.Copy(v, map[string]string{
		"PBS_JOBNAME":   j.Name,
		"PBS_QUEUE":     j.Queue,
		"PBS_JOBCOOKIE": r.Cookie,
		"PBS_O_HOST":    j.SubmitHost,
		"PBS_O_SERVER":  r.Server,
		"PBS_O_QUEUE":   j.SubmitQueue,
		"PBS_VERSION":   "TORQUE-" + release.Torque,
		"PBS_MOMPORT":   "15003",
		"PBS_MICFILE":   os.DevNull,
		"PBS_TASKNUM":   "1",
		"PBS_VNODENUM":  strconv.Itoa(firstTask),
	})
	if j.Interactive {
		v["PBS_ENVIRONMENT"] = "PBS_INTERACTIVE"
	} else {
		v["PBS_ENVIRONMENT"] = "PBS_BATCH"
		v[BatchVariable] = "BATCH"
	}
	if index, ok := j.ID.Index(); ok {
		v["PBS_ARRAYID"] = strconv.Itoa(index)
		v["PBS_ARRAY_INDEX"] = v["PBS_ARRAYID"]
		v["PBS_ARRAY_ID"] = j.ID.Array().On(r.Server)
	}
	if j.InitDir == job.InTmpDir {
		v["PBS_JOBDIR"] = r.TmpDir
	} else if j.InitDir != "" {
		v["PBS_O_INITDIR"] = j.InitDir
	}
	if j.Resources.Walltime > 0 {
		v["PBS_WALLTIME"] = strconv.Itoa(int(j.Resources.Walltime))
	}
	return v
}

// ThreadVariables is what a job that asked for tasks gets besides. If it left their number of
// threads open, the values are implied, and one that the owner or the site sets is better.
func (r NodeRun) ThreadVariables() (v map[string]string, implied bool) {
	if r.Job.Attempt.Layout == nil {
		return nil, false
	}
	group, _ := r.Job.Attempt.Layout.First(r.Rank)
	threads := strconv.Itoa(group.Procs)
	return map[string]string{ProcsVariable: threads, ThreadsVariable: threads}, group.Implied
}

// BatchVariable tells a profile that it is read by a batch job. An interactive job must not have it.
const BatchVariable = "ENVIRONMENT"

// HookVariables is what prologues and epilogues get. None but PBS_O_WORKDIR is the user's text.
func (r NodeRun) HookVariables() map[string]string {
	v := r.allocation()
	v["PBS_MSHOST"] = r.Job.Attempt.Parts[0].Node
	v["PBS_RESOURCE_NODES"] = string(r.Job.Resources.Nodes)
	v["PBS_TMPDIR"] = r.TmpDir
	return v
}

func (r NodeRun) allocation() map[string]string {
	a := r.Job.Attempt
	return map[string]string{
		"PBS_JOBID":      r.Job.ID.On(r.Server),
		"PBS_O_WORKDIR":  r.Job.WorkDir,
		NodeFileVariable: r.NodeFile,
		"PBS_GPUFILE":    r.GPUFile,
		"PBS_NP":         strconv.Itoa(a.Procs()),
		"PBS_NUM_NODES":  strconv.Itoa(len(a.Parts)),
		"PBS_NUM_PPN":    strconv.Itoa(a.Parts[0].Slots.Len()),
		"PBS_NODENUM":    strconv.Itoa(r.Rank),
	}
}

// NodeFileText has a line for each of the attempt's tasks.
func (r NodeRun) NodeFileText() (text []byte) {
	a := r.Job.Attempt
	for _, group := range a.TaskLayout() {
		text = append(text, strings.Repeat(a.Parts[group.Part].Node+"\n", group.Count)...)
	}
	return text
}

// GPUFileText has a line for each of the attempt's GPUs.
func (r NodeRun) GPUFileText() (text []byte) {
	for _, part := range r.Job.Attempt.Parts {
		for index := range part.GPUs.All() {
			text = fmt.Appendf(text, "%s-gpu%d\n", part.Node, index)
		}
	}
	return text
}

// TaskVariables is what a task gets over the script's. started counts the node's earlier tasks.
// The caller may choose the number, or else leave it 0, and may name a slot.
func TaskVariables(started, number int, slot *int) map[string]string {
	const firstTask = 2 // the script is 1
	v := map[string]string{"PBS_TASKNUM": strconv.Itoa(cmp.Or(number, firstTask+started))}
	if slot != nil {
		v["PBS_VNODENUM"] = strconv.Itoa(*slot)
	}
	return v
}
