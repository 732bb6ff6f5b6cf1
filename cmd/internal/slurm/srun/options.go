package srun

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/call"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/request"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/steps"
	"github.com/torsion-hpc/torsion/runtime/node/step"
)

// maxFile bounds a file of hosts or of programs.
const maxFile = 8 << 20

// options is srun's command line, over its variables.
type options struct {
	*request.Request
	uses  []getopt.Use
	words []string
	// job is nil until srun has one.
	job     *target
	jobText string
	// environ is what the tasks inherit, before --export.
	environ []string

	distribution steps.Distribution
	// listed is the text of --nodelist, and hostOfRank what it means for an arbitrary distribution.
	listed     string
	hostOfRank []string
	programs   steps.Programs
	relative   int

	exact, overlap, bind, noPMI, listMPI bool
	label, unbuffered, pty, multiProg    bool
	killOnBadExit, preserveEnv           bool
	passInterrupt, quitOnInterrupt       bool
	// immediate is how long to wait for resources, and wait for the other tasks after the first. 0 is for ever.
	immediate, wait time.Duration
}

func option(names, value, help string, set func(string) error) getopt.Option {
	return getopt.Option{Names: names, Value: value, Help: help, Set: set}
}

func number(text string) (int, error) {
	n, err := strconv.ParseUint(text, 10, 30)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a whole number", text)
	}
	return int(n), nil
}

func immediateOption(to *time.Duration) getopt.Option {
	return option("immediate I", "[SECONDS]", "give up unless the resources are free within so long", func(text string) error {
		seconds, err := number("0" + text)
		*to = time.Duration(max(1, seconds)) * time.Second
		return err
	})
}

// over is the shared options, but for those that own replaces.
func over(own, shared []getopt.Option) []getopt.Option {
	shared = slices.DeleteFunc(shared, func(s getopt.Option) bool {
		return slices.ContainsFunc(own, func(o getopt.Option) bool { return o.Name() == s.Name() })
	})
	return append(own, shared...)
}

func (o *options) table() []getopt.Option {
	shared := o.JobOptions()
	// also is a shared option that means something more to srun.
	also := func(name, help string, more func(string)) getopt.Option {
		base := shared[slices.IndexFunc(shared, func(s getopt.Option) bool { return s.Name() == name })]
		return option(base.Names, base.Value, help, func(text string) error {
			more(text)
			return base.Set(text)
		})
	}
	own := []getopt.Option{
		getopt.Text("jobid", "ID", "run the step in this job of yours", &o.jobText),
		getopt.Flag("exact", "take only the processors that the tasks need, so that other steps can run", &o.exact),
		getopt.Flag("overlap", "share processors with other steps", &o.overlap),
		option("whole", "", "", func(string) error {
			o.exact = false
			return nil
		}),
		also("exclusive", "in a job, as --exact; elsewhere, share no node with other jobs", func(string) { o.exact = o.job != nil }),
		also("nodelist", "nodes that the step must have, or a file of them", func(text string) { o.listed = text }),
		option("relative r", "N", "leave out so many of the job's first nodes", func(text string) (err error) {
			o.relative, err = number(text)
			return err
		}),
		option("distribution m", "METHOD", "how ranks are dealt to nodes: block, cyclic, plane=SIZE or arbitrary", func(text string) (err error) {
			o.distribution, err = steps.ParseDistribution(text)
			return err
		}),
		option("cpu-bind cpu_bind", "TYPE", "cores keeps each task to processors of its own", func(text string) (err error) {
			o.bind, err = steps.ParseBinding(text)
			return err
		}),
		option("mpi", "TYPE", "pmi2 (default) or none", o.setMPI),
		getopt.Flag("multi-prog", "PROGRAM is a file of ranks and their commands", &o.multiProg),
		getopt.Text("output o", "PATTERN", "a file such as out.%t, a rank, or none", &o.Stdout),
		getopt.Text("error e", "PATTERN", "the same for errors (default: with the output)", &o.Stderr),
		getopt.Text("input i", "PATTERN", "the same for input (default: every task gets a copy)", &o.Stdin),
		option("open-mode", "MODE", "append to the files, or truncate them", o.SetOpenMode),
		getopt.Flag("label l", "begin each line with its task's rank", &o.label),
		getopt.Flag("unbuffered u", "pass on output without waiting for the end of a line", &o.unbuffered),
		getopt.Flag("pty", "give the first task a terminal", &o.pty),
		getopt.Text("export", "LIST", "the variables to pass on: ALL, NONE, NAME or NAME=VALUE", &o.Export),
		getopt.Flag("preserve-env E", "leave SLURM_NTASKS and SLURM_NNODES as the job has them", &o.preserveEnv),
		option("kill-on-bad-exit K", "[0|1]", "end the step when a task fails", func(text string) error {
			_, err := number("0" + text)
			o.killOnBadExit = text != "0"
			return err
		}),
		option("wait W", "SECONDS", "end the step so long after its first task", func(text string) error {
			seconds, err := number(text)
			o.wait = time.Duration(seconds) * time.Second
			return err
		}),
		immediateOption(&o.immediate),
		getopt.Flag("disable-status X", "pass Ctrl-C on to the tasks", &o.passInterrupt),
		getopt.Flag("quit-on-interrupt", "end the step at the first Ctrl-C", &o.quitOnInterrupt),
		getopt.Implied("threads T", "N"), getopt.Implied("external-launcher", ""), getopt.Implied("msg-timeout", "SECONDS"),
		o.TestOnlyOption(),
		getopt.Absent("x11", "[WHICH]", "use qsub -I -X"),
		getopt.Absent("bcast", "[PATH]", "keep the program on a shared file system"),
		getopt.Absent("no-allocate Z", "", ""), getopt.Absent("compress", "[TYPE]", ""), getopt.Absent("resv-ports", "[N]", ""),
	}
	for name := range strings.FieldsSeq("accel-bind epilog prolog task-epilog task-prolog het-group slurmd-debug uid gid") {
		own = append(own, getopt.Absent(name, "VALUE", ""))
	}
	return over(own, shared)
}

func (o *options) setMPI(text string) error {
	o.noPMI, o.listMPI = text == "none", text == "list"
	if o.noPMI || o.listMPI || text == "pmi2" || text == "pmi" {
		return nil
	}
	return &getopt.Unsupported{Advice: "it may be pmi2 or none; start a program that needs PMIx, as Open MPI's do, with mpirun"}
}

// stepVariables stand for options wherever srun runs.
func stepVariables() (variables []getopt.Variable) {
	for pair := range strings.FieldsSeq(`SLURM_CPU_BIND=cpu-bind SLURM_DISABLE_STATUS=disable-status SLURM_DISTRIBUTION=distribution
		SLURM_EXACT=exact SLURM_EXPORT_ENV=export SLURM_GPUS_PER_TASK=gpus-per-task SLURM_IMMEDIATE=immediate
		SLURM_KILL_BAD_EXIT=kill-on-bad-exit SLURM_LABELIO=label SLURM_MPI_TYPE=mpi SLURM_OPEN_MODE=open-mode
		SLURM_OVERCOMMIT=overcommit SLURM_OVERLAP=overlap SLURM_STDERRMODE=error SLURM_STDINMODE=input SLURM_STDOUTMODE=output
		SLURM_UNBUFFEREDIO=unbuffered SLURM_WAIT=wait SRUN_CPUS_PER_TASK=cpus-per-task SRUN_EXPORT_ENV=export`) {
		name, option, _ := strings.Cut(pair, "=")
		variables = append(variables, getopt.Variable{Name: name, Option: option})
	}
	return variables
}

func readOptions(c *cli.Call) (*options, error) {
	o := &options{Request: request.New(time.Now()), environ: os.Environ()}
	table := o.table()
	uses, words, err := call.Scan(c, table, getopt.BeforeOperands)
	if err != nil {
		return nil, call.Misuse(c, badOption, err)
	}
	o.words = words
	for _, u := range uses {
		if u.Name() == "jobid" {
			o.jobText = u.Text
		}
	}
	if o.job, err = findJob(o.jobText); err != nil {
		return nil, call.Errorf(c, 1, "%v", err)
	}
	variables := stepVariables()
	switch {
	case o.job == nil:
		variables = append(request.Variables("SLURM_"), variables...)
	case !o.job.inherits:
		variables = nil
	}
	inherited := getopt.FromEnvironment(table, variables, os.LookupEnv)
	inherited = slices.DeleteFunc(inherited, func(v getopt.Use) bool {
		return slices.ContainsFunc(uses, func(u getopt.Use) bool { return u.Option == v.Option })
	})
	if err := o.Apply(inherited); err != nil {
		return nil, call.Errorf(c, badOption, "%v (from a SLURM_ variable)", err)
	}
	if err := o.Apply(uses); err != nil {
		return nil, call.Misuse(c, badOption, err)
	}
	o.uses = uses
	switch {
	case o.listMPI:
		fmt.Fprint(c.Stdout, "MPI plugin types are...\n\tnone\n\tpmi2\n")
		return nil, &cli.Exit{}
	case len(words) == 0:
		return nil, c.Failf(1, "fatal: No command given to execute.")
	}
	if err := o.settle(); err != nil {
		return nil, call.Errorf(c, 1, "%v", err)
	}
	return o, nil
}

// settle checks what depends on several options, and reads the files that they name.
func (o *options) settle() error {
	if slices.Contains(o.words, ":") && o.separatesSteps() {
		return errors.New("heterogeneous steps (:) are not supported: use --multi-prog")
	}
	if o.job != nil {
		for _, u := range o.uses {
			if slices.Contains([]string{"begin", "dependency", "hold", "signal"}, u.Name()) {
				return fmt.Errorf("--%s is for a job, and this is a step of one: give it to sbatch", u.Name())
			}
		}
	}
	if o.multiProg {
		text, err := readFile(o.words[0])
		if err != nil {
			return err
		}
		if o.programs, err = steps.ParsePrograms(text); err != nil {
			return fmt.Errorf("%s:%w", o.words[0], err)
		}
	}
	if o.distribution.Arbitrary {
		return o.readHostOfRank()
	}
	return nil
}

// separatesSteps tells "a : -n2 b" from a program that takes a colon, as tr does.
func (o *options) separatesSteps() bool {
	after := o.words[slices.Index(o.words, ":")+1:]
	return o.words[0] == ":" || len(after) > 1 && (strings.HasPrefix(after[0], "-n") || strings.HasPrefix(after[0], "-N") || strings.HasPrefix(after[0], "--"))
}

func (o *options) readHostOfRank() (err error) {
	text := o.listed
	switch file := os.Getenv("SLURM_HOSTFILE"); {
	case text == "" && file == "":
		return errors.New("--distribution=arbitrary needs --nodelist or SLURM_HOSTFILE")
	case text == "":
		text, err = readFile(file)
	case strings.Contains(text, "/"):
		text, err = readFile(text)
	}
	if err != nil {
		return err
	}
	if o.hostOfRank, err = steps.HostOfEach(text, step.MaxTasks); err != nil {
		return err
	}
	if len(o.hostOfRank) < max(1, o.Tasks) {
		return fmt.Errorf("--distribution=arbitrary needs a host for each of %d tasks, and has %d", max(1, o.Tasks), len(o.hostOfRank))
	}
	if o.Tasks == 0 {
		o.Tasks = len(o.hostOfRank)
	}
	o.hostOfRank = o.hostOfRank[:o.Tasks]
	return nil
}

func readFile(path string) (string, error) { return request.ReadFile(path, maxFile) }

// adopt makes the step the whole of a job that the same options have asked for.
func (o *options) adopt(held *allocation) {
	o.job = &target{id: held.receipt.ID.String(), inherits: true}
	o.Geometry = request.Geometry{ProcsPerTask: o.ProcsPerTask, GPUsPerTask: o.GPUsPerTask, Overcommit: o.Overcommit}
	o.Given.Resources.Walltime = 0
	o.immediate = 0
	o.environ = append(withoutJob(o.environ), held.described...)
}
