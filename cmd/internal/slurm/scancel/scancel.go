// Package scancel is the command of that name.
package scancel

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/call"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/jobs"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Command is scancel.
func Command() cli.Command {
	return cli.Command{Name: "scancel", Usage: "[options] [JOB[_INDEX][.STEP]]...", Run: run,
		Help: `Cancel jobs or steps as Slurm does, or send them a signal. Options that select jobs narrow the ids,
or stand in their place. A job that is unknown or has ended is no error.

  scancel 41 42_[5-9]               a job, and some elements of an array
  scancel --me --state=PENDING      all your waiting jobs
  scancel --signal=USR1 41          signal the steps, and spare the script
  scancel -b -s USR1 41             signal only the script`}
}

// cancellation is one run of scancel.
type cancellation struct {
	*cli.Call
	*jobs.Lister
	signal         int
	script, full   bool
	mine, confirm  bool
	quiet, verbose bool
	clusters       string
	// selects is whether an option narrows the jobs.
	selects bool
	answers *bufio.Reader
	failed  bool
}

func run(ctx context.Context, command *cli.Call) error {
	lister, setUp := jobs.NewLister()
	c := &cancellation{Call: command, Lister: lister, signal: job.SignalKill}
	picks, err := c.parse()
	if err == nil {
		err = setUp
	}
	if err == nil {
		err = c.cancel(ctx, picks)
	}
	return c.conclude(err)
}

func (c *cancellation) conclude(err error) error {
	if err == nil && c.failed {
		return &cli.Exit{Status: 1}
	}
	return call.LoadFailure(c.Call, "jobs", err)
}

func (c *cancellation) options() []getopt.Option {
	filter := func(names, value, help string, set func(string) error) getopt.Option {
		return getopt.Option{Names: names, Value: value, Help: help, Set: func(text string) error {
			c.selects = true
			if value != "" && text == "" {
				return errors.New("it is empty")
			}
			return set(text)
		}}
	}
	setName := func(text string) error {
		c.Names = []string{text}
		return nil
	}
	setNodes := func(text string) (err error) {
		c.Nodes, err = hostlist.List(text).Names()
		return err
	}
	return []getopt.Option{
		{Names: "signal s", Value: "SIGNAL", Help: "send this to the job's steps instead", Set: c.setSignal},
		getopt.Flag("batch b", "signal only the script", &c.script),
		getopt.Flag("full f", "signal the script, its children and the steps", &c.full),
		filter("user u", "USER", "only this user's jobs", jobs.List(&c.Users)),
		filter("me", "", "only your jobs", getopt.Flag("", "", &c.mine).Set),
		filter("state t", "STATE", "only PENDING, RUNNING or SUSPENDED jobs", c.setStates),
		filter("name n jobname", "NAME", "only jobs with this", setName),
		filter("partition p", "QUEUE", "only jobs in this", jobs.List(&c.Partitions)),
		filter("account A", "NAME", "only jobs charged to this", jobs.List(&c.Accounts)),
		filter("qos q", "NAME", "only jobs with this", jobs.List(&c.QOS)),
		filter("reservation R", "NAME", "only jobs that asked for this", jobs.List(&c.Reservations)),
		filter("wckey", "WORD", "only jobs with this", jobs.List(&c.Tags)),
		filter("nodelist w", "HOSTS", "only jobs on these", setNodes),
		getopt.Flag("interactive i", "ask about each job", &c.confirm),
		getopt.Flag("quiet Q", "say nothing of jobs that have ended", &c.quiet),
		getopt.Flag("verbose v", "name each job", &c.verbose),
		getopt.Text("clusters M cluster", "NAME", "this cluster's name", &c.clusters),
		getopt.Implied("ctld", ""), getopt.Implied("hurry H", ""),
		getopt.Absent("sibling", "CLUSTER", "there are no federations"),
	}
}

func (c *cancellation) setSignal(text string) error {
	number, known := job.SignalNumber(text)
	if !known {
		return fmt.Errorf("%.40q is not a signal such as USR1, SIGTERM or 15", text)
	}
	c.signal = number
	return nil
}

func (c *cancellation) setStates(text string) error {
	states, err := show.ParseStates(text)
	if err != nil || len(states) == 0 || slices.ContainsFunc(states, show.State.Over) {
		return fmt.Errorf("%.40q is not PENDING, RUNNING or SUSPENDED", text)
	}
	c.States = states
	return nil
}

func variables() []getopt.Variable {
	list := []getopt.Variable{{Name: "SLURM_CLUSTERS", Option: "clusters"}}
	for name := range strings.FieldsSeq("account batch full interactive name partition qos state user verbose wckey") {
		list = append(list, getopt.Variable{Name: "SCANCEL_" + strings.ToUpper(name), Option: name})
	}
	return list
}

// lookUp takes a switch that is "false" or "F" for not set.
func lookUp(name string) (string, bool) {
	text, set := os.LookupEnv(name)
	isSwitch := slices.Contains([]string{"SCANCEL_BATCH", "SCANCEL_FULL", "SCANCEL_INTERACTIVE", "SCANCEL_VERBOSE"}, name)
	isOff := strings.EqualFold(text, "false") || strings.EqualFold(text, "f")
	return text, set && (!isSwitch || !isOff)
}

func (c *cancellation) parse() ([]jobs.Pick, error) {
	options := c.options()
	uses, operands, err := call.Scan(c.Call, options, getopt.Anywhere)
	if err != nil {
		return nil, err
	}
	if err := getopt.Apply(append(getopt.FromEnvironment(options, variables(), lookUp), uses...)...); err != nil {
		return nil, err
	}
	if c.States == nil {
		c.States = jobs.Unfinished()
	}
	picks, err := jobs.ParsePicks(strings.Join(operands, " "), true)
	// An empty operand is an unset shell variable, and must not leave the options to select every job.
	if err == nil && len(picks) == 0 && (!c.selects || len(operands) > 0) {
		err = call.Errorf(c.Call, 1, "No job identification provided")
	}
	return picks, err
}

func (c *cancellation) cancel(ctx context.Context, picks []jobs.Pick) error {
	if _, err := call.Cluster(ctx, c.Call, c.Client, c.clusters); err != nil {
		return err
	}
	if c.selects || c.confirm {
		return c.cancelSelected(ctx, picks)
	}
	for _, p := range picks {
		if err := c.report(ctx, p, c.send(ctx, p)); err != nil {
			return err
		}
	}
	return nil
}

func (c *cancellation) cancelSelected(ctx context.Context, picks []jobs.Pick) error {
	unknownUsers := c.ResolveUsers()
	if c.mine {
		identity, err := c.Client.Identity(ctx)
		if err != nil {
			return err
		}
		c.Users, unknownUsers = []string{identity.User}, nil
	}
	rows, unknown, err := c.List(ctx, picks)
	if err != nil {
		return err
	}
	if len(rows) == 0 && len(unknownUsers) > 0 {
		return call.Errorf(c.Call, 1, "Invalid user name: %s", unknownUsers[0])
	}
	for _, p := range unknown {
		if !c.quiet {
			c.complain(p, unknownJob)
			c.failed = true
		}
	}
	// Waiting jobs go first, or they would start where the running ones were.
	var waiting, started []jobs.Pick
	for _, r := range rows {
		if r.State == show.Pending && c.signal != job.SignalKill || c.confirm && !c.confirmed(r) {
			continue
		}
		if r.State == show.Pending {
			waiting = append(waiting, targets(r, picks)...)
		} else {
			started = append(started, targets(r, picks)...)
		}
	}
	othersToo := len(picks) > 0 || c.Users != nil
	if err := c.sendAll(ctx, waiting, othersToo); err != nil {
		return err
	}
	return c.sendAll(ctx, started, othersToo)
}

// targets is the row itself, or those of its steps that were named.
func targets(r *jobs.Row, picks []jobs.Pick) (steps []jobs.Pick) {
	whole := r.Pick()
	for _, p := range picks {
		if !p.Covers(r.FirstID()) {
			continue
		}
		if p.Step == "" {
			return []jobs.Pick{whole}
		}
		step := whole
		step.Step = p.Step
		step.Text += "." + p.Step
		steps = append(steps, step)
	}
	if len(picks) == 0 {
		return []jobs.Pick{whole}
	}
	return steps
}

func (c *cancellation) confirmed(r *jobs.Row) bool {
	if c.answers == nil {
		c.answers = bufio.NewReader(os.Stdin)
	}
	for {
		fmt.Fprintf(c.Stdout, "Cancel job_id=%s name=%s partition=%s [y/n]? ", r.Label(), cli.Printable(r.Brief.Name), r.Brief.Queue)
		_ = c.Stdout.Flush() // a failure shows at the end
		answer, err := c.answers.ReadString('\n')
		answer = strings.ToLower(strings.TrimSpace(answer))
		if strings.HasPrefix(answer, "y") || strings.HasPrefix(answer, "n") || err != nil {
			return strings.HasPrefix(answer, "y")
		}
	}
}
