package jobs

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/torsion-hpc/torsion/runtime/dialect"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/request"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// What is in this file needs Lister.Detail.

// Job is the record. Of elements that have none it is their array's.
func (r *Row) Job() *job.Job { return &r.Brief.Detail.Job }

// Attempt is the run that is under way or was the last, and nil while the job waits.
func (r *Row) Attempt() *job.Attempt {
	if r.State == show.Pending {
		return nil
	}
	return r.Job().Attempt
}

// Start is when the job started or is expected to. It is zero if nobody knows.
func (r *Row) Start() time.Time {
	j := r.Job()
	switch {
	case r.Attempt() != nil:
		return j.Attempt.Started
	case r.State.Over():
		return r.End()
	case r.Priority() == 0:
		return time.Time{}
	case r.Brief.Wait.Rule == job.RuleStartTime:
		return j.After
	}
	return r.Brief.Detail.Start
}

// End is when the job ended or its time will be up. It is zero if nobody knows.
func (r *Row) End() time.Time {
	j := r.Job()
	switch {
	case r.State.Over() && j.Ended.IsZero():
		return j.Modified
	case r.State.Over():
		return j.Ended
	case r.Limit() == resource.MaxDuration || r.Start().IsZero():
		return time.Time{}
	case r.Attempt() != nil:
		return r.Start().Add(r.Limit().Std() + j.Attempt.Paused)
	}
	return r.Start().Add(r.Limit().Std())
}

// Eligible is since when, or from when, nothing but its turn keeps the job waiting.
func (r *Row) Eligible() time.Time {
	if r.State == show.Pending && r.Brief.Wait.Rule == job.RuleStartTime {
		return r.Job().After
	}
	return r.Job().Eligible
}

// Restarts counts the runs that were given up.
func (r *Row) Restarts() int {
	a := r.Job().Attempt
	switch {
	case a == nil:
		return 0
	case r.State == show.Pending:
		return a.Runs()
	}
	return a.EarlierRuns()
}

// Nice is the opposite of the job's own priority.
func (r *Row) Nice() int {
	if p := r.Job().Priority; p != nil {
		return -*p
	}
	return 0
}

// Dependency is those that are not met, or empty.
func (r *Row) Dependency() string {
	j := r.Job()
	if j.Unmeetable != nil {
		return request.FormatDependency(*j.Unmeetable) + "(failed)"
	}
	var items []string
	separator := ","
	for _, d := range j.Depends {
		items = append(items, request.FormatDependency(d)+"(unfulfilled)")
		if d.Any {
			separator = "?"
		}
	}
	return strings.Join(slices.Compact(items), separator)
}

// Shape is the pieces that the job asks for. There is at least one.
func (r *Row) Shape() resource.Shape {
	shape, err := r.Job().Resources.Shape()
	if err != nil || len(shape) == 0 {
		return resource.Shape{{Count: 1, Procs: 1}}
	}
	return shape
}

// TRES is what the job was given, or else what it asks for.
func (r *Row) TRES() show.TRES {
	if a := r.Attempt(); a != nil {
		return show.Allocated(a)
	}
	asked := show.Asked(r.Job().Resources)
	asked.Nodes = r.Brief.NodeCount
	return asked
}

// TaskCount is the job's tasks. One that does not speak of them has one on each processor.
func (r *Row) TaskCount() int {
	tasks := 0
	for _, c := range r.Shape() {
		tasks += c.Count * c.Tasks.Count
	}
	return cmp.Or(tasks, r.Brief.Procs)
}

// ProcsPerTask is --cpus-per-task.
func (r *Row) ProcsPerTask() int { return max(1, r.Shape()[0].Tasks.Procs) }

// MinProcs is the fewest processors that the job takes of a node.
func (r *Row) MinProcs() int {
	return slices.MinFunc(r.Shape(), func(a, b resource.Chunk) int { return cmp.Compare(a.Procs, b.Procs) }).Procs
}

// TasksPerNode is 0 unless each node has the same number, and several.
func (r *Row) TasksPerNode() int {
	if shape := r.Shape(); len(shape) == 1 && !shape[0].Packed && shape[0].Tasks.Count > 1 {
		return shape[0].Tasks.Count
	}
	return 0
}

// Memory is the bytes that the job asks for on each processor or each node.
func (r *Row) Memory() (bytes int64, perProc bool) {
	asked := r.Job().Resources
	if each := asked.PMem.Bytes(); each > 0 && r.Shape().Mem() == each*int64(r.Shape().Procs()) {
		return each, true
	}
	return r.Shape()[0].Mem, false
}

// MinMemory is Memory in words.
func (r *Row) MinMemory() string {
	bytes, _ := r.Memory()
	if r.Lister.Megabytes && bytes > 0 {
		return strconv.FormatInt(slurm.Megabytes(bytes), 10) + "M"
	}
	return slurm.FormatSize(bytes)
}

// Gres is what the job asks of each node besides processors and memory, such as gres:gpu:1, or empty.
func (r *Row) Gres() string {
	chunk := r.Shape()[0]
	generic, _ := resource.List{Gres: r.Job().Resources.Gres}.Generic() // it was checked at submission
	var items []string
	for a := range chunk.Named.Over(generic).All() {
		name, count := show.Gres(a)
		if a.Name == resource.GPUs && chunk.GPUType != "" {
			name += ":" + chunk.GPUType
		}
		items = append(items, "gres:"+name+":"+count)
	}
	return strings.Join(items, ",")
}

// Features is the properties that the job's nodes must have, or empty.
func (r *Row) Features() string { return strings.Join(r.Shape()[0].Needs, "&") }

// Licenses is NAME[:COUNT],... or empty.
func (r *Row) Licenses() string { return strings.ReplaceAll(r.Job().Resources.Software, "%", ",") }

// Reservation is the one that the job asked for, or empty.
func (r *Row) Reservation() string { return r.Job().Resources.Reservation }

// RequiredNodes is --nodelist, or empty.
func (r *Row) RequiredNodes() string { return string(r.Job().Hosts.Include) }

// OverSubscribe says whether the job's nodes may have other jobs.
func (r *Row) OverSubscribe() string {
	if r.Job().Exclusive {
		return "NO"
	}
	return "OK"
}

// WorkDir is where the script starts, or for qsub's jobs where it was submitted.
func (r *Row) WorkDir() string { return cmp.Or(r.Job().InitDir, r.Job().WorkDir) }

// Stdin is the script's input.
func (r *Row) Stdin() string { return cmp.Or(r.Job().Launch.Stdin, "/dev/null") }

// Output is the file of one of the script's streams.
func (r *Row) Output(stream job.Stream) string {
	j := *r.Job()
	j.ID = r.ID
	j.Attempt = r.Attempt()
	path := j.Stdout.Path
	if stream == job.StandardError && j.Join != "oe" || j.Join == "eo" {
		path = j.Stderr.Path
	}
	conventions := dialect.Of(&j)
	if strings.HasSuffix(path, "/") {
		path += conventions.OutputName(&j, stream)
	}
	noVariables := func() map[string]string { return nil }
	return conventions.ExpandPath(&j, path, noVariables) + conventions.OutputSuffix(&j, path)
}

// Command is the script that sbatch was given, with its arguments, or empty. It needs Lister.Commands.
func (r *Row) Command() string {
	words, err := shellquote.Split(r.Brief.Detail.SubmitArgs)
	if err != nil || r.Job().Dialect == job.PBS {
		return ""
	}
	_, operands, err := getopt.Scan(request.New(time.Time{}).BatchOptions(), words, getopt.BeforeOperands)
	if err != nil || len(operands) == 0 {
		return ""
	}
	if !filepath.IsAbs(operands[0]) {
		operands[0] = filepath.Join(r.Job().WorkDir, operands[0])
	}
	return strings.Join(operands, " ")
}

// Step is a job's script or one of its steps, while it runs.
type Step struct {
	*Row
	// Number is "batch" for the script.
	Number, Name string
	Nodes        []string
	Tasks, Procs int
	Started      time.Time
}

// Steps lists those that run, with the script last.
func (r *Row) Steps() (steps []*Step) {
	a := r.Attempt()
	if a == nil || a.Result != nil {
		return nil
	}
	for _, s := range a.Steps.List() {
		if s.Ended.IsZero() {
			steps = append(steps, &Step{r, strconv.Itoa(s.Number), s.Name, a.NodesOf(s), s.Tasks, s.Procs, s.Started})
		}
	}
	if r.Job().Interactive {
		return steps
	}
	return append(steps, &Step{r, slurm.BatchStep, slurm.BatchStep, r.Brief.Nodes[:1], 1, a.Parts[0].Slots.Len(), a.Started})
}

// Label is 12.0 or 12_3.batch.
func (s *Step) Label() string { return s.Row.Label() + "." + s.Number }

// StepsOf lists the steps of the rows, or if there are picks only those that they name.
func StepsOf(rows []*Row, picks []Pick) (steps []*Step) {
	for _, r := range rows {
		for _, s := range r.Steps() {
			names := func(p Pick) bool { return p.Covers(r.ID) && (p.Step == "" || p.Step == s.Number) }
			if len(picks) == 0 || slices.ContainsFunc(picks, names) {
				steps = append(steps, s)
			}
		}
	}
	return steps
}
