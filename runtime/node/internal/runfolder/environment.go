package runfolder

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/release"
)

// SystemPath is the PATH that jobs and hooks start with.
const SystemPath = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

// Environment is variables by name.
type Environment map[string]string

// List is the environment as a process gets it.
func (e Environment) List() []string {
	list := make([]string, 0, len(e))
	for name, value := range e {
		list = append(list, name+"="+value)
	}
	slices.Sort(list)
	return list
}

// Variables is an environment on its way to a supervisor: NAME=value, as bytes because JSON would alter what is not UTF-8.
type Variables [][]byte

// Variables lists the environment.
func (e Environment) Variables() Variables {
	list := make(Variables, len(e))
	for i, variable := range e.List() {
		list[i] = []byte(variable)
	}
	return list
}

// With sets a variable, and uses up the list.
func (v Variables) With(name, value string) Variables {
	prefix := []byte(name + "=")
	v = slices.DeleteFunc(v, func(variable []byte) bool { return bytes.HasPrefix(variable, prefix) })
	return append(v, append(prefix, value...))
}

// List is the environment as a process gets it.
func (v Variables) List() []string {
	list := make([]string, len(v))
	for i, variable := range v {
		list[i] = string(variable)
	}
	return list
}

// Environment is the job's on this node. The user's variables, and any given here, come
// over the site's; those that describe the job and the node come over all.
func (o *Order) Environment(more ...[]byte) Environment {
	e := Environment{"PATH": SystemPath, "LANG": "C"}
	maps.Copy(e, o.mpi())
	maps.Copy(e, o.Site.Environment)
	for _, variables := range [][][]byte{o.Payload.Variables, more} {
		maps.Copy(e, inherit(variables))
	}
	maps.Copy(e, o.allocation())
	j, u := o.Job, o.User
	maps.Copy(e, Environment{
		"HOME": u.Home, "USER": u.Name, "LOGNAME": u.Name, "SHELL": o.Shell(),
		"HOSTNAME": o.Share().Node, "TMPDIR": o.TmpDir,
		"PBS_JOBNAME": j.Name, "PBS_QUEUE": j.Queue, "PBS_JOBCOOKIE": o.Cookie,
		"PBS_O_HOST": j.SubmitHost, "PBS_O_SERVER": o.Server, "PBS_O_QUEUE": j.SubmitQueue,
		"PBS_VERSION": "TORQUE-" + release.Torque, "PBS_MOMPORT": "15003", "PBS_MICFILE": os.DevNull,
		"PBS_ENVIRONMENT": "PBS_BATCH", "ENVIRONMENT": "BATCH", "PBS_TASKNUM": "1", "PBS_VNODENUM": strconv.Itoa(o.firstSlot()),
	})
	if j.Interactive {
		e["PBS_ENVIRONMENT"] = "PBS_INTERACTIVE"
		delete(e, "ENVIRONMENT")
	}
	if index, ok := j.ID.Index(); ok {
		e["PBS_ARRAYID"] = strconv.Itoa(index)
	}
	if j.InitDir != "" {
		e["PBS_O_INITDIR"] = j.InitDir
	}
	if j.Resources.Walltime > 0 {
		e["PBS_WALLTIME"] = strconv.Itoa(int(j.Resources.Walltime))
	}
	if o.NodeGPUs > 0 {
		e["CUDA_VISIBLE_DEVICES"] = o.visibleGPUs()
	}
	if o.Local {
		e["PATH"] = o.Bin + ":" + e["PATH"]
		e[api.SocketVariable], e["BASH_ENV"] = o.Socket, cmp.Or(e["BASH_ENV"], o.BashEnv)
	}
	return e
}

// inherit reads NAME=value lines. If they come from inside a job, as with qsub -V
// there, it leaves out those that are true only of that job or its node.
func inherit(variables [][]byte) Environment {
	e := Environment{}
	for _, v := range variables {
		if name, value, ok := strings.Cut(string(v), "="); ok && name != "" && !strings.Contains(string(v), "\x00") {
			e[name] = value
		}
	}
	if nodeFile := e["PBS_NODEFILE"]; nodeFile != "" {
		maps.DeleteFunc(e, func(name, value string) bool {
			return value == nodeFile && strings.HasSuffix(name, "_default_hostfile") ||
				slices.Contains([]string{"PBS_ARRAYID", "PBS_O_INITDIR", "PBS_WALLTIME", "CUDA_VISIBLE_DEVICES"}, name)
		})
	}
	return e
}

// allocation is the variables that hooks get too. None but PBS_O_WORKDIR is the user's text.
func (o *Order) allocation() Environment {
	a := o.Job.Attempt
	return Environment{
		"PBS_JOBID": o.Job.ID.On(o.Server), "PBS_O_WORKDIR": o.Job.WorkDir,
		"PBS_NODEFILE": o.Folder.File(NodeFile), "PBS_GPUFILE": o.Folder.File(GPUFile),
		"PBS_NP": strconv.Itoa(a.Procs()), "PBS_NUM_NODES": strconv.Itoa(len(a.Parts)),
		"PBS_NUM_PPN": strconv.Itoa(a.Parts[0].Slots.Len()), "PBS_NODENUM": strconv.Itoa(o.Rank),
	}
}

// mpi tells Open MPI 4 and 5, MPICH and Intel MPI the job's nodes and how to reach them.
// Open MPI would bind ranks without regard to other jobs on the node.
func (o *Order) mpi() Environment {
	launcher, nodes := filepath.Join(o.Bin, api.Launcher), o.Folder.File(NodeFile)
	return Environment{
		"OMPI_MCA_orte_default_hostfile": nodes, "OMPI_MCA_plm_rsh_agent": launcher, "OMPI_MCA_hwloc_base_binding_policy": "none",
		"PRTE_MCA_prte_default_hostfile": nodes, "PRTE_MCA_plm_ssh_agent": launcher, "PRTE_MCA_hwloc_default_binding_policy": "none",
		"HYDRA_LAUNCHER": "rsh", "HYDRA_LAUNCHER_EXEC": launcher,
		"I_MPI_HYDRA_BOOTSTRAP": "rsh", "I_MPI_HYDRA_BOOTSTRAP_EXEC": launcher,
	}
}

func (o *Order) firstSlot() (n int) {
	for _, p := range o.Job.Attempt.Parts[:o.Rank] {
		n += p.Slots.Len()
	}
	return n
}

// visibleGPUs is the job's indices, except that NVIDIA's driver numbers from 0 the devices that a process may open.
func (o *Order) visibleGPUs() string {
	_, noDriver := os.Stat("/proc/driver/nvidia")
	var list []string
	for index := range o.Share().GPUs.All() {
		if noDriver == nil && len(o.Deny) > 0 {
			index = len(list)
		}
		list = append(list, strconv.Itoa(index))
	}
	return strings.Join(list, ",")
}

// Shell is the login shell: the entry of -S for this node, else its entry for any node, else the user's own.
func (o *Order) Shell() string {
	shell := o.User.Shell
	// An account that cannot log in may still try Torsion out, as nobody in a container.
	if name := filepath.Base(shell); shell == "" || o.Local && (name == "nologin" || name == "false") {
		shell = "/bin/sh"
	}
	for entry := range strings.SplitSeq(o.Job.Shell, ",") {
		if path, host, _ := strings.Cut(entry, "@"); host == o.Share().Node {
			return path
		} else if host == "" && path != "" {
			shell = path
		}
	}
	return shell
}
