// Package squeue is the command of that name.
package squeue

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/call"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/format"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/jobs"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Command is squeue.
func Command() cli.Command {
	return cli.Command{Name: "squeue", Usage: "[options]", Run: run,
		Help: `List jobs as Slurm does, those of qsub too. A job is PD pending, R running, S suspended
or CG completing. checkjob says in full why one waits.

  squeue --me                       your jobs
  squeue --start -j 41              when job 41 starts by walltimes, and when it probably does
  squeue -r -j 42 -t all            each element of an array, those that have just ended too
  squeue -h -o '%i %T %r'           for a script: id, state and reason`}
}

const (
	usualFormat = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"
	longFormat  = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
	startFormat = "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R"
	stepFormat  = "%.15i %.8j %.9P %.8u %.9M %N"
)

// maxEstimates bounds the jobs for which --start has the server play the queue forward.
const maxEstimates = 20

// listing is one run of squeue.
type listing struct {
	*cli.Call
	*jobs.Lister
	layout format.Options
	// ids is the value of --jobs or --steps, which may also be the operand.
	ids             string
	takesIDs, steps bool
	start, mine     bool
	picks           []jobs.Pick
	cluster         string
	unknownUsers    []string
}

func run(ctx context.Context, c *cli.Call) error {
	lister, setUp := jobs.NewLister()
	l := &listing{Call: c, Lister: lister}
	err := l.parse()
	if err == nil {
		err = setUp
	}
	if err == nil {
		err = l.resolve(ctx)
	}
	switch {
	case err != nil:
	case l.steps:
		err = l.printSteps(ctx)
	default:
		err = l.printJobs(ctx)
	}
	return call.LoadFailure(c, "jobs", err)
}

func (l *listing) options() []getopt.Option {
	setIDs := func(text string) error {
		l.takesIDs = true
		l.ids = text
		return nil
	}
	setSteps := func(text string) error {
		l.steps = true
		l.takesIDs = true
		l.ids = cmp.Or(text, l.ids)
		return nil
	}
	setStates := func(text string) (err error) {
		l.States, err = show.ParseStates(text)
		return err
	}
	setNodes := func(text string) (err error) {
		l.Nodes, err = hostlist.List(text).Names()
		return err
	}
	return append([]getopt.Option{
		{Names: "jobs j job", Value: "[IDS]", Help: "only the jobs that follow, such as 12,13_4", Set: setIDs},
		{Names: "user u users", Value: "USERS", Help: "only the jobs of these", Set: jobs.List(&l.Users)},
		getopt.Flag("me", "only your jobs", &l.mine),
		{Names: "states t state", Value: "STATES", Help: "only these, such as PD,R; all adds jobs that have just ended", Set: setStates},
		{Names: "partition p partitions", Value: "QUEUES", Help: "only jobs in these", Set: jobs.List(&l.Partitions)},
		{Names: "name n names", Value: "NAMES", Help: "only jobs with these", Set: jobs.List(&l.Names)},
		{Names: "account A accounts", Value: "NAMES", Help: "only jobs charged to these", Set: jobs.List(&l.Accounts)},
		{Names: "qos q", Value: "NAMES", Help: "only jobs with these", Set: jobs.List(&l.QOS)},
		{Names: "reservation R", Value: "NAME", Help: "only jobs that asked for it", Set: jobs.List(&l.Reservations)},
		{Names: "licenses L", Value: "NAMES", Help: "only jobs that asked for one of these", Set: jobs.List(&l.Licenses)},
		{Names: "nodelist w nodes node", Value: "HOSTS", Help: "only jobs on these", Set: setNodes},
		getopt.Flag("array r", "a line for each element of an array", &l.Unfold),
		getopt.Flag("start", "when waiting jobs should start", &l.start),
		{Names: "steps s step", Value: "[IDS]", Help: "list the steps that run, or those that follow", Set: setSteps},
		getopt.Flag("noconvert", "give memory in megabytes", &l.Megabytes),
		getopt.Implied("priority P", ""), getopt.Implied("array-unique", ""), getopt.Implied("sibling", ""),
	}, l.layout.Declare()...)
}

func variables() []getopt.Variable {
	return []getopt.Variable{
		{Name: "SQUEUE_ACCOUNT", Option: "account"}, {Name: "SQUEUE_ARRAY", Option: "array"},
		{Name: "SQUEUE_LICENSES", Option: "licenses"}, {Name: "SQUEUE_NAMES", Option: "name"},
		{Name: "SQUEUE_PARTITION", Option: "partition"}, {Name: "SQUEUE_QOS", Option: "qos"},
		{Name: "SQUEUE_SORT", Option: "sort"}, {Name: "SQUEUE_STATES", Option: "states"},
		{Name: "SQUEUE_USERS", Option: "user"}, {Name: "SLURM_CLUSTERS", Option: "clusters"},
	}
}

func (l *listing) parse() error {
	options := l.options()
	uses, operands, err := call.Scan(l.Call, options, getopt.Anywhere)
	if err != nil {
		return err
	}
	if err := getopt.Apply(append(getopt.FromEnvironment(options, variables(), os.LookupEnv), uses...)...); err != nil {
		return err
	}
	if l.takesIDs && l.ids == "" && len(operands) > 0 {
		l.ids = operands[0]
		operands = operands[1:]
	}
	if len(operands) > 0 {
		return call.Errorf(l.Call, 1, "Unrecognized option: %.80s", operands[0])
	}
	switch {
	case l.States != nil:
	case l.start:
		l.States = []show.State{show.Pending}
	default:
		l.States = jobs.Unfinished()
	}
	l.picks, err = jobs.ParsePicks(l.ids, l.steps)
	return err
}

// resolve settles the names that only the server or the host can.
func (l *listing) resolve(ctx context.Context) (err error) {
	l.cluster, err = call.Cluster(ctx, l.Call, l.Client, l.layout.Clusters)
	if err != nil {
		return err
	}
	if l.mine {
		identity, err := l.Client.Identity(ctx)
		if err != nil {
			return err
		}
		l.Users = []string{identity.User}
	} else {
		l.unknownUsers = l.ResolveUsers()
	}
	if l.Nodes == nil {
		return nil
	}
	all, err := l.Client.Nodes(ctx)
	known := map[string]bool{}
	for _, n := range all.Nodes {
		known[n.Name] = true
	}
	if i := slices.IndexFunc(l.Nodes, func(name string) bool { return !known[name] }); i >= 0 && err == nil {
		return call.Errorf(l.Call, 1, "Invalid node name %s", l.Nodes[i])
	}
	return err
}

// rows fails for an unknown id only if it is the only one, as Slurm does.
func (l *listing) rows(ctx context.Context) ([]row, error) {
	rows, unknown, err := l.List(ctx, l.picks)
	if err == nil && len(l.picks) == 1 && len(unknown) == 1 {
		// An index that an array lacks is no error. No job is in the state "-", so this lists none.
		q := api.JobQuery{ID: unknown[0].OnServer(job.NewID(unknown[0].Number).Array()), States: "-"}
		err = l.Client.EachBrief(ctx, q, func(api.Listed[api.JobBrief]) {})
	}
	if jobs.Refused(err, api.Unauthorized) && len(unknown) == 1 {
		return nil, &api.Error{Code: api.UnknownJob}
	}
	if len(rows) == 0 && len(l.unknownUsers) > 0 {
		fmt.Fprintln(l.Stderr, call.Errorf(l.Call, 0, "Invalid user: %s", strings.Join(l.unknownUsers, ",")))
	}
	return rows, err
}

func (l *listing) printJobs(ctx context.Context) error {
	prefix, layout, keys := "SQUEUE", usualFormat, "P,t,-p"
	if l.layout.Wide {
		layout = longFormat
	}
	if l.start {
		prefix, layout, keys = "", startFormat, "S"
	}
	f, order, err := format.Choose(&l.layout, jobFields(), prefix, layout, keys)
	if err != nil {
		return err
	}
	l.Detail = l.start || f.Has(detail) || order.Has(detail)
	l.Commands = f.Has(command) || order.Has(command)
	return l.layout.Repeat(ctx, l.Call, func() error {
		rows, err := l.rows(ctx)
		if err == nil && l.start {
			err = l.estimate(ctx, rows)
		}
		if err != nil {
			return err
		}
		order.Sort(rows)
		format.Print(l.Call, &l.layout, l.cluster, l.withLikelyStart(f, rows), rows)
		return nil
	})
}

// withLikelyStart adds a last column if some job will probably start before its START_TIME.
// A script that chooses its columns, or wants no headings, gets exactly what Slurm prints.
func (l *listing) withLikelyStart(f format.Format[row], rows []row) format.Format[row] {
	sooner := func(r row) bool { return !r.LikelyStart.IsZero() && !r.LikelyStart.Equal(r.Start()) }
	if l.layout.NoHeading || l.layout.Short != "" || l.layout.Long != "" || !slices.ContainsFunc(rows, sooner) {
		return f
	}
	f.Columns = slices.Clone(f.Columns)
	reason := &f.Columns[len(f.Columns)-1]
	reason.Fitted = true
	reason.Suffix = " "
	f.Columns = append(f.Columns, format.Column[row]{Field: new(likelyStart())})
	return f
}

// estimate asks about the first in line of the jobs that have a reserved start, and of those that have none.
func (l *listing) estimate(ctx context.Context, rows []row) error {
	open := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.State != show.Pending || r.Priority() == 0 })
	// The elements of an array that have no record share a brief.
	open = slices.CompactFunc(open, func(a, b row) bool { return a.Brief == b.Brief })
	slices.SortStableFunc(open, func(a, b row) int { return byPriority(b, a) })
	likely := map[*api.JobBrief]time.Time{}
	asked := map[bool]int{} // by whether the job has a start already
	for _, r := range open {
		dated := !r.Start().IsZero()
		asked[dated]++
		if asked[dated] > maxEstimates {
			continue
		}
		outlook, err := l.Client.Outlook(ctx, r.Brief.ID.String())
		if err != nil && !jobs.Refused(err, api.UnknownJob, api.Unauthorized) {
			return err
		}
		e := outlook.Estimate
		if e == nil {
			continue
		}
		likely[r.Brief] = e.Likely
		if !dated {
			r.Brief.Detail.Start = e.Start
			for _, n := range e.Nodes {
				r.Brief.Detail.Reserved = append(r.Brief.Detail.Reserved, n.Node)
			}
		}
	}
	for _, r := range rows {
		r.LikelyStart = likely[r.Brief]
	}
	return nil
}

func (l *listing) printSteps(ctx context.Context) error {
	f, order, err := format.Choose(&l.layout, stepFields(), "", stepFormat, "P,i")
	if err != nil {
		return err
	}
	l.Detail = true
	return l.layout.Repeat(ctx, l.Call, func() error {
		rows, err := l.rows(ctx)
		if err != nil {
			return err
		}
		steps := jobs.StepsOf(rows, l.picks)
		order.Sort(steps)
		format.Print(l.Call, &l.layout, l.cluster, f, steps)
		return nil
	})
}
