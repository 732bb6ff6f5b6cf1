// Package request turns the options of sbatch, srun and salloc into what the server is asked for.
package request

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
	"github.com/torsion-hpc/torsion/runtime/internal/filestate"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Request is the sum of the options applied so far.
type Request struct {
	// Given has the options that mean the same to the server.
	Given api.Submission
	Geometry
	// Partitions are the queues to try, in order.
	Partitions []string
	// Chdir, Export and Distribution are as typed. So are the three files, which may be patterns.
	Chdir, Export, Distribution string
	Stdin, Stdout, Stderr       string
	Append                      bool
	// Wrap is nil without --wrap.
	Wrap                                       *string
	Quiet, Parsable, Wait, IgnorePBS, TestOnly bool
	// NamesCluster is whether --clusters was given.
	NamesCluster bool
	// Below and Above are what was asked in the words of PBS: by a script's lines, and by qsub.
	Below, Above api.Submission

	now time.Time
	// echoes are the variables that repeat an option's text to the job.
	echoes map[string]string
	// memoryOption is the one that the options being applied have used.
	memoryOption string
	cancelOrphan bool
	unlimited    bool
}

// New is an empty request.
func New(now time.Time) *Request { return &Request{now: now, echoes: map[string]string{}} }

// Apply lays options over those applied before: first the directives, then the variables, then the command line.
func (r *Request) Apply(uses []getopt.Use) error {
	r.memoryOption = ""
	return getopt.Apply(uses...)
}

// AsksForResources reports whether an option has given the job a size, a place or a time.
func (r *Request) AsksForResources() bool {
	return r.unlimited || r.Given.Resources.Walltime > 0 || !reflect.ValueOf(r.Geometry).IsZero()
}

// Caller is what a job takes from the command that submits it.
type Caller struct {
	Dir     string
	Environ []string
	Umask   int
	// Nodes lists those of a queue, which may be "" for the default. It is called only for a request that depends on them.
	Nodes func(queue string) ([]api.Node, error)
	// Walltimes gives a queue's default and maximum, each 0 if it has none. It is called only for --time=0.
	Walltimes func(queue string) (usual, most resource.Duration, err error)
}

// year is the limit of a job that asks for none, where it would otherwise get a default.
const year resource.Duration = 365 * 24 * 3600

// Submission is the job for a queue, which is one of Partitions or "". name is for a job that has none.
// The caller adds the script.
func (r *Request) Submission(c Caller, queue, name string) (*api.Submission, error) {
	own := r.Given
	own.Queue = queue
	queue = cmp.Or(r.Above.Queue, queue, r.Below.Queue)
	var err error
	own.Resources, own.Hosts, err = r.place(own.Resources, func() ([]api.Node, error) { return c.Nodes(queue) })
	if err != nil {
		return nil, err
	}
	if r.unlimited {
		usual, most, err := c.Walltimes(queue)
		if err != nil {
			return nil, err
		}
		own.Resources.Walltime = most
		if most == 0 && (usual > 0 || r.Below.Resources.Walltime > 0) {
			own.Resources.Walltime = max(year, usual)
		}
	}
	dir := cmp.Or(r.Above.InitDir, r.Below.InitDir, c.Dir)
	if r.Chdir != "" && r.Above.InitDir == "" {
		dir = filepath.Clean(within(c.Dir, r.Chdir))
	}
	own.InitDir = dir
	own.Stdout.Path = stream(dir, r.Stdout)
	own.Stderr.Path = stream(dir, r.Stderr)
	variables, needsLogin := r.export(c.Environ)
	own.Launch = job.Launch{NoLogin: !needsLogin, Stdin: stream(dir, r.Stdin), Writing: job.WriteAfresh}
	if r.Append {
		own.Launch.Writing = job.WriteOnwards
	}
	own.OutlivesDependency = !r.cancelOrphan

	above := r.Above
	above.Variables = slices.DeleteFunc(slices.Clone(above.Variables), func(v []byte) bool { return describesJob(string(v)) })
	s := over(above, over(own, r.Below))
	s.Dialect = job.Slurm
	s.WorkDir = cmp.Or(r.Above.WorkDir, r.Below.WorkDir, c.Dir)
	s.Name = cmp.Or(s.Name, name)
	s.LooseName = strings.ContainsFunc(s.Name, unicode.IsSpace)
	s.Umask = cmp.Or(s.Umask, &c.Umask)
	s.MailPoints = cmp.Or(s.MailPoints, "n")
	s.Stdout.Path = cmp.Or(s.Stdout.Path, strings.TrimSuffix(dir, "/")+"/")
	if s.Stderr.Path == "" {
		s.Stderr = s.Stdout
		s.Join = "oe"
	}
	if !s.Indices.IsZero() && !r.Append { // elements that share a file replace only what is from before the array
		s.EarlierOutput = filestate.Recent(slices.Compact([]string{s.Stdout.Path, s.Stderr.Path}))
	}
	s.Variables = slices.Concat(variables, r.describe(&s), s.Variables)
	return &s, errors.Join(s.Options.Check(), job.CheckPath("working directory", s.WorkDir))
}

// stream is the path for a value of --input, --output or --error.
func stream(dir, typed string) string {
	if strings.EqualFold(typed, "none") {
		return os.DevNull
	}
	return within(dir, typed)
}

// within is not filepath.Join, which would resolve .. without regard to links.
func within(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return strings.TrimSuffix(dir, "/") + "/" + strings.TrimPrefix(path, "./")
}

// over is top, with base filling in what top does not set.
func over(top, base api.Submission) api.Submission {
	top.Options = top.Over(base.Options)
	top.Variables = slices.Concat(base.Variables, top.Variables)
	top.Advice = slices.Concat(base.Advice, top.Advice)
	top.Server = cmp.Or(top.Server, base.Server)
	top.Unfiltered = top.Unfiltered || base.Unfiltered
	top.Hold = top.Hold || base.Hold
	if top.Arguments == nil {
		top.Arguments = base.Arguments
	}
	if top.Depends == nil {
		top.Depends = base.Depends
	}
	if top.Indices.IsZero() {
		top.Indices = base.Indices
		top.SlotLimit = base.SlotLimit
	}
	if top.As == "" {
		top.As = base.As
		top.OrAccount = base.OrAccount
	}
	return top
}

// Warnings are about options that are taken otherwise than they were typed.
func (r *Request) Warnings() []string {
	if r.Tasks > 0 && r.Tasks < r.Nodes {
		return []string{fmt.Sprintf("can't run %d processes on %d nodes, setting nnodes to %[1]d", r.Tasks, r.Nodes)}
	}
	return nil
}
