package request

import (
	"errors"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
)

func option(names, value, help string, set func(string) error) getopt.Option {
	return getopt.Option{Names: names, Value: value, Help: help, Set: set}
}

// JobOptions are those that sbatch, srun and salloc share.
func (r *Request) JobOptions() []getopt.Option {
	s := &r.Given
	return slices.Concat([]getopt.Option{
		getopt.Text("job-name J", "NAME", "the job's name", &s.Name),
		option("partition p", "QUEUES", "the queue; of several, the first that takes the job", func(text string) error {
			r.Partitions = strings.Split(text, ",")
			return nil
		}),
		option("time t", "LIMIT", "the time limit: minutes, H:M:S or D-H:M:S", func(text string) (err error) {
			s.Resources.Walltime, err = slurm.ParseLimit(text)
			r.unlimited = s.Resources.Walltime == 0
			return err
		}),
		getopt.Text("account A", "NAME", "the account to charge", &s.Account),
		getopt.Text("qos q", "NAME", "the quality of service", &s.Resources.QOS),
		getopt.Text("reservation", "NAME", "run in this reservation", &s.Resources.Reservation),
		option("begin b", "TIME", "start no earlier, as in 16:00 or now+1hour", func(text string) (err error) {
			s.After, err = slurm.ParseTime(text, r.now, false)
			return err
		}),
		option("dependency d", "LIST", "wait for other jobs, as in afterok:7:8 or singleton", r.echoed("SLURM_JOB_DEPENDENCY", func(text string) (err error) {
			s.Depends, err = ParseDependencies(text)
			return err
		})),
		getopt.Flag("hold H", "wait for scontrol release", &s.Hold),
		getopt.Text("chdir D workdir", "FOLDER", "where the job starts", &r.Chdir),
		option("signal", "SIGNAL[@SECONDS]", "warn the steps before the time limit; B:SIGNAL warns the script", r.setSignal),
		option("mail-type", "EVENTS", "mail at BEGIN, END, FAIL or ALL", r.setMailType),
		option("mail-user", "ADDRESSES", "where mail goes", r.setMailUser),
		option("nice", "[N]", "let the owner's other jobs go first", r.setNice),
		option("priority", "N", "as qsub -p, from -1024 to 1023", r.setPriority),
		getopt.Text("comment", "TEXT", "a note on the job", &s.Note),
		getopt.Text("wckey", "WORD", "a tag on the job", &s.Tag),
		option("licenses L", "NAME[:N],...", "licences of the cluster", func(text string) error { return s.Resources.Set("software", text) }),
		option("no-kill k", "[off]", "go on when a node other than the first fails", func(text string) error {
			s.FaultTolerant = text != "off" && text != "no"
			return nil
		}),
		option("clusters M cluster", "NAME", "this cluster's name, or all", func(text string) error {
			r.NamesCluster = true
			s.Server = text
			if text == "all" {
				s.Server = ""
			}
			return nil
		}),
		option("distribution m", "METHOD", "block or cyclic, for the job's steps", r.echoed("SLURM_DISTRIBUTION", r.setDistribution)),
		getopt.Flag("quiet Q", "print only errors", &r.Quiet),
	}, r.geometryOptions(), impliedOptions(), absentOptions())
}

func (r *Request) geometryOptions() []getopt.Option {
	return []getopt.Option{
		option("nodes N", "MIN[-MAX]", "the number of nodes", r.setNodes),
		option("ntasks n", "N", "the number of tasks", count(&r.Tasks)),
		option("ntasks-per-node tasks-per-node", "N", "the most tasks on a node", count(&r.TasksPerNode)),
		option("cpus-per-task c", "N", "processors for each task", count(&r.ProcsPerTask)),
		option("mincpus", "N", "the least processors on each node", count(&r.MinProcs)),
		option("mem", "SIZE", "memory on each node, as in 500M or 4G; 0 is all of it", r.memory("mem", PerNode)),
		option("mem-per-cpu", "SIZE", "memory for each processor", r.memory("mem-per-cpu", PerProc)),
		option("mem-per-gpu", "SIZE", "memory for each GPU", r.memory("mem-per-gpu", PerGPU)),
		option("gres", "NAME[:TYPE][:N],...", "resources on each node, as in gpu:2", r.setGres),
		option("gpus G", "N|TYPE:N", "GPUs in all", r.echoed("SLURM_GPUS", r.gpus(&r.GPUs))),
		option("gpus-per-node", "N|TYPE:N", "GPUs on each node", r.echoed("SLURM_GPUS_PER_NODE", r.gpus(&r.GPUsPerNode))),
		option("gpus-per-task", "N|TYPE:N", "GPUs for each task", r.echoed("SLURM_GPUS_PER_TASK", r.gpus(&r.GPUsPerTask))),
		option("cpus-per-gpu", "N", "processors for each GPU", r.echoed("SLURM_CPUS_PER_GPU", count(&r.ProcsPerGPU))),
		option("ntasks-per-gpu", "N", "tasks for each GPU", r.echoed("SLURM_NTASKS_PER_GPU", count(&r.TasksPerGPU))),
		option("constraint C", "FEATURES", "properties of the nodes, joined by & and |", func(text string) (err error) {
			r.Constraint, err = parseConstraint(text)
			return err
		}),
		option("nodelist w", "HOSTS", "nodes that the job must have, or a file of them", hosts(&r.NodeList, false)),
		option("nodefile F", "FILE", "a file of nodes that the job must have", hosts(&r.NodeList, true)),
		option("exclude x", "HOSTS", "nodes that it must not have", hosts(&r.Exclude, false)),
		option("exclusive", "[user]", "share no node with other jobs, or with other users", r.setExclusive),
		getopt.Flag("overcommit O", "let a node's tasks share the processors of one", &r.Overcommit),
	}
}

// impliedOptions ask for what happens anyway, or only allow what does not. A slot counts as a core with one thread.
func impliedOptions() []getopt.Option {
	only := func(names, value string, accepted ...string) getopt.Option {
		return option(names, value, "", func(text string) error {
			if !slices.Contains(accepted, strings.ToLower(text)) {
				return &getopt.Unsupported{Advice: "it may only be " + strings.Join(accepted, " or ")}
			}
			return nil
		})
	}
	return []getopt.Option{
		getopt.Implied("verbose v", ""), getopt.Implied("oversubscribe s", ""), getopt.Implied("use-min-nodes", ""),
		option("time-min", "LIMIT", "", func(text string) error {
			_, err := slurm.ParseLimit(text)
			return err
		}),
		only("ntasks-per-core", "N", "1"), only("threads-per-core", "N", "1"), only("core-spec S", "N", "0"), only("tmp", "SIZE", "0"),
		only("hint", "HINT", "nomultithread", "multithread", "compute_bound"), only("profile", "WHAT", "none"),
		only("mem-bind", "TYPE", "none", "no"), only("gpu-bind", "TYPE", "none"), only("gres-flags", "FLAGS", "disable-binding"),
		only("propagate", "[LIMITS]", "none"), only("wait-all-nodes", "N", "0", "1"),
	}
}

func absentOptions() []getopt.Option {
	const sockets = "ask for --ntasks-per-node and --cpus-per-task"
	options := []getopt.Option{
		getopt.Absent("sockets-per-node", "N", sockets), getopt.Absent("cores-per-socket", "N", sockets),
		getopt.Absent("ntasks-per-socket", "N", sockets), getopt.Absent("extra-node-info B", "N", sockets),
		getopt.Absent("gpus-per-socket", "N", "ask for --gpus-per-node"), getopt.Absent("prefer", "FEATURES", "ask for --constraint"),
		getopt.Absent("switches", "N", "the site's node sets keep jobs together"),
		getopt.Absent("container", "PATH", "run apptainer in the script"),
		getopt.Absent("contiguous", "", ""), getopt.Absent("spread-job", "", ""), getopt.Absent("reboot", "", ""),
	}
	for name := range strings.FieldsSeq(`acctg-freq bb bbf cluster-constraint cpu-freq deadline delay-boot gpu-freq
		mcs-label network ntasks-per-tres power thread-spec`) {
		options = append(options, getopt.Absent(name, "VALUE", ""))
	}
	return options
}

// BatchOptions are all of sbatch's.
func (r *Request) BatchOptions() []getopt.Option {
	s := &r.Given
	requeue := func(allowed bool) func(string) error {
		return func(string) error {
			s.NoRerun = new(!allowed)
			return nil
		}
	}
	return slices.Concat([]getopt.Option{
		option("array a", "INDICES", "an array, as in 1-100%10 or 0-20:5", r.setArray),
		getopt.Text("output o", "PATTERN", "the file for output (default slurm-%j.out)", &r.Stdout),
		getopt.Text("error e", "PATTERN", "the file for errors (default: the same)", &r.Stderr),
		getopt.Text("input i", "PATTERN", "the file for the script to read", &r.Stdin),
		option("open-mode", "MODE", "append to the files, or truncate them", r.SetOpenMode),
		option("export", "LIST", "the variables to pass on: ALL, NONE, NAME or NAME=VALUE", r.echoed("SLURM_EXPORT_ENV", func(text string) error {
			r.Export = text
			return nil
		})),
		option("wrap", "COMMAND", "run this with sh, in place of a script", func(text string) error {
			r.Wrap = &text
			return nil
		}),
		getopt.Flag("parsable", "print only the job's id", &r.Parsable),
		getopt.Flag("wait W", "wait for the job, and exit with its status", &r.Wait),
		option("requeue", "", "the job may be run again from the beginning (default)", requeue(true)),
		option("no-requeue", "", "it may not", requeue(false)),
		option("kill-on-invalid-dep", "yes|no", "cancel the job if a dependency can never be met", func(text string) error {
			r.cancelOrphan = strings.EqualFold(text, "yes")
			if !r.cancelOrphan && !strings.EqualFold(text, "no") {
				return errors.New("it is yes or no")
			}
			return nil
		}),
		r.TestOnlyOption(),
		getopt.Flag("ignore-pbs", "do not read #PBS lines", &r.IgnorePBS),
		getopt.Text("uid", "USER", "submit for this user, which a manager may", &s.As),
		getopt.Text("gid", "GROUP", "run in this group of the owner's", &s.Group),
		getopt.Implied("get-user-env", "[MODE]"),
		getopt.Absent("export-file", "FILE", "use --export"), getopt.Absent("batch", "FEATURES", "ask for --constraint"),
	}, r.JobOptions())
}

// TestOnlyOption is sbatch's and srun's.
func (r *Request) TestOnlyOption() getopt.Option {
	return getopt.Flag("test-only", "submit nothing, but check the job and say when it would start", &r.TestOnly)
}

// Variables are those that stand for options. The prefix is SBATCH_, SALLOC_ or, for srun, SLURM_.
func Variables(prefix string) []getopt.Variable {
	var variables []getopt.Variable
	for pair := range strings.FieldsSeq(`ACCOUNT=account ACCTG_FREQ=acctg-freq ARRAY_INX=array BATCH=batch BURST_BUFFER=bb
		CLUSTERS=clusters CONSTRAINT=constraint CONTAINER=container CORE_SPEC=core-spec CPUS_PER_GPU=cpus-per-gpu
		DELAY_BOOT=delay-boot DISTRIBUTION=distribution ERROR=error EXCLUSIVE=exclusive EXPORT=export GPU_BIND=gpu-bind
		GPU_FREQ=gpu-freq GPUS=gpus GPUS_PER_NODE=gpus-per-node GPUS_PER_TASK=gpus-per-task GRES=gres GRES_FLAGS=gres-flags
		HINT=hint IGNORE_PBS=ignore-pbs INPUT=input JOB_NAME=job-name MEM_BIND=mem-bind MEM_PER_CPU=mem-per-cpu
		MEM_PER_GPU=mem-per-gpu MEM_PER_NODE=mem NETWORK=network NO_KILL=no-kill NO_REQUEUE=no-requeue OPEN_MODE=open-mode
		OUTPUT=output OVERCOMMIT=overcommit PARTITION=partition POWER=power PROFILE=profile QOS=qos REQ_SWITCH=switches
		REQUEUE=requeue RESERVATION=reservation SIGNAL=signal SPREAD_JOB=spread-job THREAD_SPEC=thread-spec
		THREADS_PER_CORE=threads-per-core TIMELIMIT=time WAIT=wait WCKEY=wckey`) {
		suffix, name, _ := strings.Cut(pair, "=")
		variables = append(variables, getopt.Variable{Name: prefix + suffix, Option: name})
	}
	return variables
}
