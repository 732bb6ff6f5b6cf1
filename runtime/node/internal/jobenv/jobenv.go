// Package jobenv is what a job sees of the batch system on a node: its variables, its node file,
// its hooks' arguments and the lines added to its output. It is the only package of the node
// that calls a dialect.
package jobenv

import (
	"bytes"
	"cmp"
	"maps"
	"path/filepath"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Run is one node's part of an attempt.
type Run struct {
	Placement
	User  account.User
	GID   uint32
	Shell string
	// Site is the variables of the configuration, and Submitted those of the job, as NAME=value.
	Site      map[string]string
	Submitted [][]byte
	// Bin is the folder of the commands.
	Bin      string
	Commands Commands
	// GPUVariables choose the job's GPUs. On a node that has any they are set even if the job has none.
	GPUVariables map[string]string
}

// Placement is the part of a Run that a dialect describes.
type Placement = pbs.NodeRun

// HookArguments gives the arguments of prologues and epilogues.
type HookArguments = pbs.HookArguments

// FileNames is how the job's dialect names output files, and what it fills in in their paths.
func FileNames(j *job.Job) dialect.Conventions { return dialect.Of(j) }

// Commands says how a job finds commands that are not installed on the host. The zero value is for those that are.
type Commands struct {
	// AddToPath puts their folder first on PATH, and again after a profile has reset it.
	AddToPath bool
	// BashEnv is a file that does the same for a script that starts a login shell of its own.
	BashEnv string
	// Socket is where they reach the server.
	Socket string
}

// Environment is that of the script. The user's variables, and any given here, come
// over the site's; those that describe the job and the node come over all.
func (r Run) Environment(more ...[]byte) Environment {
	e := Base(r.mpi())
	threads, implied := r.threadVariables()
	maps.Copy(e, threads)
	maps.Copy(e, r.Site)
	maps.Copy(e, inherit(r.Submitted))
	r.followSize(e)
	maps.Copy(e, inherit(more))
	if !implied {
		maps.Copy(e, threads)
	}
	delete(e, pbs.BatchVariable)
	r.describeJob(e)
	maps.Copy(e, r.ownerVariables())
	e["SHELL"] = r.Shell
	e["HOSTNAME"] = r.share().Node
	maps.Copy(e, r.GPUVariables)
	if r.Commands.AddToPath {
		e["PATH"] = r.Bin + ":" + e["PATH"]
		e["BASH_ENV"] = cmp.Or(e["BASH_ENV"], r.Commands.BashEnv)
	}
	if r.Commands.Socket != "" {
		e[api.SocketVariable] = r.Commands.Socket
	}
	return e
}

// HookEnvironment is that of a prologue or an epilogue, which runs as the job's owner or else as root.
func (r Run) HookEnvironment(asOwner bool) Environment {
	e := Base(r.Site)
	maps.Copy(e, r.HookVariables())
	if asOwner {
		maps.Copy(e, r.ownerVariables())
	}
	return e
}

// ForTask adds a task's own variables to the list, which it uses up. started counts the node's earlier tasks.
func (v Variables) ForTask(t api.Task, started int) Variables {
	for name, value := range pbs.TaskVariables(started, t.Number, t.Slot) {
		v = v.With(name, value)
	}
	return v
}

// Marker is a NAME=value that every process of the attempt with that node file starts with, hooks included.
func Marker(nodeFile string) string { return pbs.NodeFileVariable + "=" + nodeFile }

func (r Run) share() job.Share { return r.Job.Attempt.Parts[r.Rank].Share }

func (r Run) ownerVariables() Environment {
	return Environment{"HOME": r.User.Home, "USER": r.User.Name, "LOGNAME": r.User.Name, "TMPDIR": r.TmpDir}
}

// inherit reads NAME=value lines. If they come from inside a job, as with qsub -V
// there, it leaves out those that are true only of that job or its node.
func inherit(variables [][]byte) Environment {
	e := Environment{}
	for _, v := range variables {
		name, value, ok := strings.Cut(string(v), "=")
		if ok && name != "" && !bytes.Contains(v, []byte{0}) {
			e[name] = value
		}
	}
	nodeFile := e[pbs.NodeFileVariable]
	if nodeFile == "" {
		return e
	}
	if e[pbs.ThreadsVariable] == e[pbs.ProcsVariable] { // else that job's script chose it
		delete(e, pbs.ThreadsVariable)
	}
	for _, name := range append(pbs.OptionalVariables(), "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES") {
		delete(e, name)
	}
	maps.DeleteFunc(e, func(name, value string) bool {
		return value == nodeFile && strings.HasSuffix(name, "_default_hostfile")
	})
	return e
}

// mpi tells Open MPI 4 and 5, MPICH and Intel MPI the job's nodes and how to reach them.
// Open MPI would bind ranks without regard to other jobs on the node.
func (r Run) mpi() Environment {
	launcher := filepath.Join(r.Bin, api.Launcher)
	return Environment{
		"OMPI_MCA_orte_default_hostfile":        r.NodeFile,
		"OMPI_MCA_plm_rsh_agent":                launcher,
		"OMPI_MCA_hwloc_base_binding_policy":    "none",
		"PRTE_MCA_prte_default_hostfile":        r.NodeFile,
		"PRTE_MCA_plm_ssh_agent":                launcher,
		"PRTE_MCA_hwloc_default_binding_policy": "none",
		"HYDRA_LAUNCHER":                        "rsh",
		"HYDRA_LAUNCHER_EXEC":                   launcher,
		"I_MPI_HYDRA_BOOTSTRAP":                 "rsh",
		"I_MPI_HYDRA_BOOTSTRAP_EXEC":            launcher,
	}
}
