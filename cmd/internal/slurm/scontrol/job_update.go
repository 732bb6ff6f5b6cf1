package scontrol

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/slurm/jobs"
	"github.com/torsion-hpc/torsion/cmd/internal/submit"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/request"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// jobUpdate is the settings of update JobId=. Most are options of sbatch under another name, and are read as those.
type jobUpdate struct {
	*request.Request
	// sizing is the options that change the job's size, which are laid over each job's own.
	sizing []sized
	// procs is NumCPUs.
	procs int
	// extension is added to the time limit.
	extension      resource.Duration
	end            time.Time
	throttle       *int
	hold           bool
	replaceDepends bool
}

type sized struct{ option, value string }

// sbatchOption is the option that a key stands for, or empty.
func sbatchOption(key string) (option string, sizes bool) {
	plain := map[string]string{
		"jobname": "job-name", "name": "job-name", "partition": "partition", "account": "account", "qos": "qos",
		"starttime": "begin", "eligibletime": "begin", "comment": "comment", "wckey": "wckey", "nice": "nice", "priority": "priority",
		"mailuser": "mail-user", "mailtype": "mail-type", "reservationname": "reservation", "reservation": "reservation",
		"licenses": "licenses", "stdout": "output", "stderr": "error", "workdir": "chdir", "dependency": "dependency",
		"reqnodelist": "nodelist", "nodelist": "nodelist", "excnodelist": "exclude",
	}
	sizing := map[string]string{
		"numnodes": "nodes", "numtasks": "ntasks", "cpuspertask": "cpus-per-task", "taskspernode": "ntasks-per-node", "mincpusnode": "mincpus",
		"minmemorynode": "mem", "minmemorycpu": "mem-per-cpu", "gres": "gres", "trespernode": "gres", "features": "constraint",
	}
	return cmp.Or(plain[key], sizing[key]), sizing[key] != ""
}

func apply(r *request.Request, option, value string) error {
	options := r.BatchOptions()
	return options[slices.IndexFunc(options, func(o getopt.Option) bool { return o.Name() == option })].Set(value)
}

var errNoSuchKey = errors.New("no such key")

func parseUpdate(settings []setting, now time.Time) (*jobUpdate, error) {
	u := &jobUpdate{Request: request.New(now)}
	for _, s := range settings {
		err := u.set(s, now)
		if errors.Is(err, errNoSuchKey) {
			return nil, failure("Update of this parameter is not supported: %.80s", s.typed)
		}
		if err != nil {
			key, _, _ := strings.Cut(s.typed, "=")
			return nil, fmt.Errorf("Invalid %.40s value: %w", key, err) //nolint:staticcheck // Slurm's words
		}
	}
	return u, nil
}

func (u *jobUpdate) set(s setting, now time.Time) (err error) {
	option, sizes := sbatchOption(s.key)
	switch {
	case s.key == "timelimit" || s.key == "time":
		return u.setLimit(s.value)
	case s.key == "timelimit+" || s.key == "timelimit-":
		return u.setLimit(s.key[len("timelimit"):] + s.value)
	case s.key == "endtime":
		u.end, err = slurm.ParseTime(s.value, now, false)
		return err
	case s.key == "arraytaskthrottle":
		limit, err := wholeNumber(s.value)
		u.throttle = new(cmp.Or(limit, jobs.NoSlotLimit))
		return err
	case s.key == "numcpus":
		u.procs, err = wholeNumber(s.value)
		return err
	case s.key == "requeue":
		requeue, err := strconv.ParseBool(s.value)
		u.Given.NoRerun = new(!requeue)
		return err
	case s.key == "priority" && s.value == "0":
		u.hold = true
		return nil
	case option == "":
		return errNoSuchKey
	case option == "dependency":
		u.replaceDepends = true
	case s.value == "":
		return errors.New("it can be changed, but not emptied")
	case option == "partition" && strings.Contains(s.value, ","):
		return errors.New("a job is in one partition")
	case (option == "output" || option == "error" || option == "chdir") && !filepath.IsAbs(s.value):
		return errors.New("give an absolute path")
	case sizes:
		u.sizing = append(u.sizing, sized{option, s.value})
		return apply(request.New(now), option, s.value)
	}
	return apply(u.Request, option, s.value)
}

func wholeNumber(text string) (int, error) {
	n, err := strconv.ParseUint(text, 10, 24)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a whole number", text)
	}
	return int(n), nil
}

// setLimit takes a limit, or one after + or - to change it by.
func (u *jobUpdate) setLimit(text string) (err error) {
	if more, found := strings.CutPrefix(text, "+"); found {
		u.extension, err = slurm.ParseLimit(more)
		return err
	}
	if less, found := strings.CutPrefix(text, "-"); found && text != "-1" {
		u.extension, err = slurm.ParseLimit(less)
		u.extension = -u.extension
		return err
	}
	limit, err := slurm.ParseLimit(text)
	u.Given.Resources.Walltime = cmp.Or(limit, resource.MaxDuration)
	return err
}

// alteration is what to ask for one job.
func (u *jobUpdate) alteration(ctx context.Context, client *api.Client, r *jobs.Row) (a api.Alteration, err error) {
	if r.Attempt() != nil && u.Stdout+u.Stderr != "" { // it has opened its files
		return a, notPending
	}
	a = api.Alteration{Options: u.Given.Options, Depends: u.Given.Depends, ReplaceDepends: u.replaceDepends}
	a.LooseName = strings.Contains(a.Name, " ")
	a.InitDir = u.Chdir
	a.Stdout.Path = u.Stdout
	a.Stderr.Path = u.Stderr
	if u.Stderr != "" {
		a.Join = "n"
	}
	a.Hosts = job.Hosts{Include: u.NodeList, Exclude: u.Exclude}
	if len(u.Partitions) > 0 && (u.Partitions[0] != r.Brief.Queue || r.Attempt() == nil) {
		a.Queue = u.Partitions[0]
	}
	a.Resources.Walltime, err = u.limit(r)
	if err != nil || !u.resizes() {
		return a, err
	}
	err = u.resize(ctx, client, r, &a)
	return a, err
}

func (u *jobUpdate) resizes() bool { return u.sizing != nil || u.procs > 0 }

// limit is the job's new one, or 0.
func (u *jobUpdate) limit(r *jobs.Row) (resource.Duration, error) {
	switch {
	case !u.end.IsZero() && r.Attempt() == nil:
		return 0, pending
	case !u.end.IsZero():
		worked := u.end.Sub(r.Start()) - r.Attempt().Paused
		return min(max(1, resource.Seconds(worked+time.Second-1)), resource.MaxDuration), nil
	case u.extension == 0:
		return u.Given.Resources.Walltime, nil
	case r.Limit() >= resource.MaxDuration:
		return 0, problem("There is no time limit to add to or take from")
	case r.Limit()+u.extension <= 0:
		return 0, problem("That is more than the whole time limit")
	}
	return min(r.Limit()+u.extension, resource.MaxDuration), nil
}

// resize works out the job's resources afresh, from the geometry that they stand for.
func (u *jobUpdate) resize(ctx context.Context, client *api.Client, r *jobs.Row, a *api.Alteration) error {
	if r.Attempt() != nil {
		return notPending
	}
	if r.Job().Dialect != job.Slurm {
		return problem("Use qalter -l to change the size that was asked in the words of PBS")
	}
	fresh := request.New(time.Time{})
	fresh.Geometry = geometryOf(r)
	fresh.NodeList = cmp.Or(u.NodeList, r.Job().Hosts.Include)
	fresh.Exclude = cmp.Or(u.Exclude, r.Job().Hosts.Exclude)
	for _, s := range u.sizing {
		if err := apply(fresh, s.option, s.value); err != nil {
			return problem(err.Error())
		}
	}
	u.settleTasks(&fresh.Geometry)
	caller, err := submit.Caller(ctx, client)
	if err != nil {
		return err
	}
	s, err := fresh.Submission(caller, cmp.Or(a.Queue, r.Brief.Queue), "resized")
	if err != nil {
		return problem(err.Error())
	}
	wanted, err := s.Resources.Shape()
	if err != nil {
		return problem(err.Error())
	}
	a.Resources = a.Resources.Over(s.Resources)
	a.Hosts = s.Hosts
	a.Hosts.Only = cmp.Or(s.Hosts.Only, r.Job().Hosts.Only)
	// What is set can be replaced but not taken away, and the rest of the old request may outweigh the new.
	got, err := a.Resources.Over(r.Job().Resources).Shape()
	if err != nil || got.Procs() != wanted.Procs() || got.GPUs() != wanted.GPUs() || wanted.Mem() > 0 && got.Mem() != wanted.Mem() {
		return clash
	}
	if u.gives("constraint") && (!slices.Equal(got[0].Needs, wanted[0].Needs) || a.Hosts.Only != s.Hosts.Only) {
		return clash
	}
	if u.gives("gres") && s.Resources.Gres == "" && r.Job().Resources.Gres != "" {
		return clash
	}
	return nil
}

const clash problem = "Part of the old request cannot be taken back; submit again"

func (u *jobUpdate) gives(option string) bool {
	return slices.ContainsFunc(u.sizing, func(s sized) bool { return s.option == option })
}

// settleTasks lets the number of tasks follow the other numbers that were given, unless it was given itself.
func (u *jobUpdate) settleTasks(g *request.Geometry) {
	switch {
	case u.procs > 0 && g.Tasks == 1 && !u.gives("cpus-per-task"):
		g.ProcsPerTask = u.procs
	case u.gives("ntasks"):
	case u.procs > 0:
		g.Tasks = (u.procs + g.ProcsPerTask - 1) / g.ProcsPerTask
	case u.gives("ntasks-per-node"):
		g.Tasks = 0
	case u.gives("nodes"):
		g.Tasks = max(g.Tasks, g.Nodes)
	}
}

// geometryOf is the options that would ask for what a job does.
func geometryOf(r *jobs.Row) request.Geometry {
	shape := r.Shape()
	g := request.Geometry{Tasks: r.TaskCount(), ProcsPerTask: r.ProcsPerTask(), GPUType: shape[0].GPUType, WholeNodes: r.Job().Exclusive}
	gpus := int(shape[0].Named.Get(resource.GPUs))
	if shape[0].Packed && shape[0].Count > 1 {
		g.GPUsPerTask = gpus
	} else {
		g.GPUsPerNode = gpus
	}
	if !shape[0].Packed && r.Brief.NodeCount > 1 {
		g.Nodes = r.Brief.NodeCount
		g.MaxNodes = g.Nodes
	}
	bytes, perProc := r.Memory()
	switch {
	case perProc:
		g.Memory = request.Memory{Per: request.PerProc, Bytes: bytes}
	case bytes > 0:
		g.Memory = request.Memory{Per: request.PerNode, Bytes: bytes}
	}
	return g
}
