package request

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/idset"
)

// export is what the job gets of the submitter's environment. Unless that is all of it, Slurm
// gives the job the environment of a login besides.
func (r *Request) export(environ []string) (variables [][]byte, needsLogin bool) {
	inJob := slices.ContainsFunc(environ, func(entry string) bool {
		return strings.HasPrefix(entry, slurm.JobVariable+"=") || strings.HasPrefix(entry, "PBS_JOBID=")
	})
	if inJob {
		environ = slices.DeleteFunc(slices.Clone(environ), describesJob)
	}
	entries, all := Exported(r.Export, environ)
	for _, entry := range entries {
		variables = append(variables, []byte(entry))
	}
	return variables, !all
}

// describesJob leaves PBS_NODEFILE, by which the node tells what else in the environment is another job's.
func describesJob(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	return slurm.DescribesJob(name) || strings.HasPrefix(name, "PBS_") && name != "PBS_NODEFILE" && name != "PBS_DEFAULT"
}

// Exported is the NAME=value entries that a value of --export chooses, of which a later one
// wins, and whether they include all of environ. Slurm's own variables always pass.
func Exported(choice string, environ []string) (entries []string, all bool) {
	var named, assigned []string
	all = choice == ""
	for _, item := range splitExports(choice) {
		switch {
		case strings.EqualFold(item, "ALL"):
			all = true
		case strings.EqualFold(item, "NONE"), strings.EqualFold(item, "NIL"):
		case strings.Index(item, "=") > 0:
			assigned = append(assigned, item)
		default:
			named = append(named, item)
		}
	}
	for _, entry := range environ {
		name, _, isVariable := strings.Cut(entry, "=")
		if isVariable && name != "" && (all || strings.HasPrefix(name, "SLURM_") || slices.Contains(named, name)) {
			entries = append(entries, entry)
		}
	}
	return append(entries, assigned...), all
}

// splitExports splits at commas, but not inside quotes that are around a whole item or a whole value.
func splitExports(list string) (items []string) {
	for list != "" {
		start := 0
		if end := strings.IndexAny(list, `=,"'`); end >= 0 && list[end] == '=' {
			start = end + 1
		}
		item, rest, _ := strings.Cut(list, ",")
		if value := list[start:]; strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'") {
			quoted, after, closed := strings.Cut(value[1:], value[:1])
			if closed && (after == "" || after[0] == ',') {
				item, rest = list[:start]+quoted, strings.TrimPrefix(after, ",")
			}
		}
		items = append(items, item)
		list = rest
	}
	return items
}

// describe is the variables that tell the job what was asked for. The node adds what it was given.
func (r *Request) describe(s *api.Submission) (variables [][]byte) {
	v := maps.Clone(r.echoes)
	set := func(name string, n int) { v[name] = strconv.Itoa(n) }
	asked := r.Above.Resources
	replaced := asked.Nodes != "" || asked.Select != "" || asked.Procs != 0 || asked.NCPUs != 0
	if !replaced {
		if tasks := r.askedTasks(s.Resources); tasks > 0 {
			set("SLURM_NTASKS", tasks)
			set("SLURM_NPROCS", tasks)
		}
		if r.TasksPerNode > 0 {
			set("SLURM_NTASKS_PER_NODE", r.TasksPerNode)
		}
		if r.ProcsPerTask > 0 {
			set("SLURM_CPUS_PER_TASK", r.ProcsPerTask)
		}
	}
	if r.Overcommit {
		set("SLURM_OVERCOMMIT", 1)
	}
	if !s.Indices.IsZero() {
		first, last := s.Indices.Bounds()
		set("SLURM_ARRAY_TASK_MIN", first)
		set("SLURM_ARRAY_TASK_MAX", last)
		set("SLURM_ARRAY_TASK_COUNT", s.Indices.Len())
		set("SLURM_ARRAY_TASK_STEP", step(s.Indices))
	}
	for _, name := range slices.Sorted(maps.Keys(v)) {
		variables = append(variables, []byte(name+"="+v[name]))
	}
	return variables
}

// step is the distance between the indices, or 1 if that varies.
func step(indices idset.Set) int {
	if indices.Ranges() != indices.Len() || indices.Len() == 1 {
		return 1
	}
	first, last := indices.Bounds()
	distance, next := (last-first)/(indices.Len()-1), first
	for index := range indices.All() {
		if index != next {
			return 1
		}
		next += distance
	}
	return distance
}
