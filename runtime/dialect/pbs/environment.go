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
func OptionalVariables() []string { return []string{"PBS_ARRAYID", "PBS_O_INITDIR", "PBS_WALLTIME"} }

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
		"PBS_VNODENUM":  strconv.Itoa(r.firstSlot()),
	})
	if j.Interactive {
		v["PBS_ENVIRONMENT"] = "PBS_INTERACTIVE"
	} else {
		v["PBS_ENVIRONMENT"] = "PBS_BATCH"
		v[BatchVariable] = "BATCH"
	}
	if index, ok := j.ID.Index(); ok {
		v["PBS_ARRAYID"] = strconv.Itoa(index)
	}
	if j.InitDir != "" {
		v["PBS_O_INITDIR"] = j.InitDir
	}
	if j.Resources.Walltime > 0 {
		v["PBS_WALLTIME"] = strconv.Itoa(int(j.Resources.Walltime))
	}
	return v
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

func (r NodeRun) firstSlot() (n int) {
	for _, p := range r.Job.Attempt.Parts[:r.Rank] {
		n += p.Slots.Len()
	}
	return n
}

// NodeFileText has a line for each of the attempt's slots.
func (r NodeRun) NodeFileText() (text []byte) {
	for _, part := range r.Job.Attempt.Parts {
		text = append(text, strings.Repeat(part.Node+"\n", part.Slots.Len())...)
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
