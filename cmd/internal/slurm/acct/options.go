package acct

import (
	"fmt"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/slurm/columns"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

func (r *report) options() []getopt.Option {
	const notKept = "a job's script and environment are not kept in the history"
	const otherForms = "use --parsable2, or torsion jobs --json"
	return append(r.style.Options(), []getopt.Option{
		{Names: "jobs j", Value: "LIST", Help: "these jobs or steps: 12, 12_3, 12.batch", Set: each(r.addJob)},
		{Names: "user uid u", Value: "LIST", Help: "the jobs of these users", Set: each(r.addUser)},
		getopt.Flag("allusers a", "everybody's jobs", &r.allUsers),
		{Names: "group gid g", Value: "LIST", Help: "the jobs of these groups", Set: each(r.addGroup)},
		columns.ListOption("accounts A", "the jobs of these accounts", &r.accounts),
		columns.ListOption("partition r", "the jobs of these queues", &r.queues),
		columns.ListOption("qos q", "the jobs with these QOS", &r.qos),
		columns.ListOption("name", "the jobs with these names", &r.names),
		columns.ListOption("wckeys W", "the jobs with these keys", &r.tags),
		{Names: "nodelist N", Value: "NODES", Help: "the jobs that ran on any of these", Set: r.addNodes},
		{Names: "state s", Value: "LIST", Help: "the jobs that were in these states between -S and -E, by default now", Set: r.addStates},
		{Names: "starttime S", Value: "TIME", Help: "the jobs that had not ended by then", Set: r.moment(&r.start)},
		{Names: "endtime E", Value: "TIME", Help: "the jobs that were eligible by then", Set: r.moment(&r.end)},
		{Names: "nnodes i", Value: "MIN[-MAX]", Help: "the jobs with so many nodes", Set: r.nodeCount.set},
		{Names: "ncpus I", Value: "MIN[-MAX]", Help: "the jobs with so many processors", Set: r.procs.set},
		{Names: "timelimit-min k", Value: "TIME", Help: "the jobs with this time limit, or up to -K", Set: limit(&r.minutes.least)},
		{Names: "timelimit-max K", Value: "TIME", Help: "the jobs with at most this time limit", Set: limit(&r.minutes.most)},
		getopt.Text("clusters cluster M", "NAME", "this cluster's name, or all", &r.clusters),

		getopt.Flag("allocations X", "leave out the steps", &r.noSteps),
		getopt.Flag("duplicates D", "every run of a requeued job", &r.everyRun),
		getopt.Flag("array", "a line for each element that waits", &r.eachElement),
		getopt.Flag("truncate T", "cut the times to those of -S and -E", &r.truncated),
		columns.ListOption("format fields o", "the fields, each as NAME or NAME%WIDTH", &r.formats),
		{Names: "brief b", Help: "the id, state and exit code", Set: r.addFormat(briefFormat)},
		{Names: "long l", Help: "the fields on what was used", Set: r.addFormat(longFormat)},
		getopt.Flag("helpformat help-fields e", "list the fields", &r.listFields),
		{Names: "delimiter", Value: "TEXT", Help: "instead of | with -p and -P", Set: func(text string) error {
			r.style.Delimiter = &text
			return nil
		}},
		{Names: "units", Value: "K|M|G|T|P", Help: "show sizes in this unit", Set: r.units.set},
		getopt.Flag("noconvert", "show requests in megabytes, and use in bytes", &r.units.noConvert),
		getopt.Flag("verbose v", "say which period is searched", &r.verbose),

		getopt.Implied("allclusters L", ""),
		getopt.Implied("local", ""),
		getopt.Implied("federation", ""),
		getopt.Implied("whole-hetjob", "[yes|no]"),
		getopt.Implied("use-local-uid", ""),
		getopt.Absent("associations x", "LIST", "use --user and --accounts"),
		getopt.Absent("batch-script B", "", notKept),
		getopt.Absent("env-vars", "", notKept),
		getopt.Absent("completion c", "", ""),
		getopt.Absent("constraints C", "LIST", ""),
		getopt.Absent("file f", "FILE", ""),
		getopt.Absent("flags F", "LIST", ""),
		getopt.Absent("reason R", "LIST", ""),
		getopt.Absent("json", "", otherForms),
		getopt.Absent("yaml", "", otherForms),
	}...)
}

func each(add func(string) error) func(string) error {
	return func(text string) error {
		for _, item := range columns.List(text) {
			if err := add(item); err != nil {
				return err
			}
		}
		return nil
	}
}

// addUser takes -1 for all, as Slurm does.
func (r *report) addUser(typed string) error {
	if typed == "-1" {
		r.allUsers = true
		return nil
	}
	name, _, found := r.people.User(typed)
	if !found {
		return fmt.Errorf("%s: %.80s", "Invalid user id", typed)
	}
	r.users = append(r.users, name)
	return nil
}

func (r *report) addGroup(typed string) error {
	name, _, found := r.people.Group(typed)
	if !found {
		return fmt.Errorf("%s: %.80s", "Invalid group id", typed)
	}
	r.groups = append(r.groups, name)
	return nil
}

func (r *report) addNodes(text string) error {
	names, err := hostlist.List(text).Names()
	if err != nil {
		return fmt.Errorf("%.80q %w", text, err)
	}
	for _, name := range names {
		if r.nodes == nil {
			r.nodes = map[string]bool{}
		}
		r.nodes[name] = true
	}
	return nil
}

func (r *report) addStates(text string) error {
	states, err := show.ParseStates(text)
	r.states = append(r.states, states...)
	return err
}

func (r *report) addFormat(format string) func(string) error {
	return func(string) error {
		r.formats = append(r.formats, format)
		return nil
	}
}

func (r *report) moment(to *time.Time) func(string) error {
	return func(text string) error {
		t, err := slurm.ParseTime(text, r.clock.Now, true)
		*to = t.Truncate(time.Second)
		return err
	}
}

func limit(to *int64) func(string) error {
	return func(text string) error {
		d, err := slurm.ParseLimit(text)
		if err == nil && d == 0 {
			return fmt.Errorf("%.40q is no limit", text)
		}
		*to = minutes(d)
		return err
	}
}
