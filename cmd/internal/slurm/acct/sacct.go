// Package acct is sacct and seff, which show jobs from the queue and from the history.
package acct

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/call"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/columns"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
)

// Sacct is the command.
func Sacct() cli.Command {
	return cli.Command{Name: "sacct", Usage: "[options]", Run: runSacct,
		Help: `List waiting, running and finished jobs with their steps, as Slurm does. Without options it lists
your jobs since midnight, or everybody's for root. With --jobs it looks through the whole history.

  sacct -j 41 -o jobid,state,elapsed,totalcpu,maxrss
  sacct -X -S now-7days                      last week's jobs, without their steps
  sacct -X -s failed,timeout -S 2026-03-01 -E now
  sacct -nP -j 42 -o jobid,state,exitcode    an array, for a script to read`}
}

// report is one run of sacct.
type report struct {
	filter
	wording
	style    columns.Style
	formats  []string
	clusters string

	allUsers, noSteps, everyRun, eachElement, truncated, listFields, verbose bool
}

const lead = "Problem talking to the cluster"

func runSacct(ctx context.Context, c *cli.Call) error {
	r := new(report)
	r.clock = show.Clock{Format: os.Getenv(show.TimeFormatVariable), Now: time.Now()}
	operands, err := call.Parse(c, r.options(), getopt.Anywhere, 1)
	if err != nil {
		return err
	}
	if len(operands) > 0 {
		return call.Errorf(c, 1, "Unknown arguments: %.200s", strings.Join(operands, " "))
	}
	if r.listFields {
		fmt.Fprint(c.Stdout, columns.Names(r.fields()))
		return nil
	}
	table, err := r.settle()
	if err != nil {
		return call.Errorf(c, 1, "%v", err)
	}
	if r.verbose {
		fmt.Fprintf(c.Stderr, "sacct: Jobs in the time window from %s to %s\n", r.clock.Time(r.start, "Epoch 0"), r.end.Format(slurm.TimeLayout))
	}
	client, err := api.FromEnvironment()
	if err != nil {
		return err
	}
	if err := r.identify(ctx, c, client); err != nil {
		return err
	}
	s := search{client: client, filter: &r.filter, everyRun: r.everyRun, eachElement: r.eachElement}
	s.describe = func(run *row, now time.Time) string { return r.lines(table, run, now) }
	texts, err := s.run(ctx)
	if err != nil {
		return call.Refused(c, lead, err)
	}
	fmt.Fprint(c.Stdout, table.Heading())
	for _, text := range texts {
		fmt.Fprint(c.Stdout, text)
	}
	if s.incomplete {
		fmt.Fprintln(c.Stderr, "sacct: some jobs from before the upgrade are missing until the server has taken them in")
	}
	return nil
}

// settle checks the options against each other, and fills in the defaults.
func (r *report) settle() (table columns.Table[*row], err error) {
	if err := r.clock.Check(); err != nil {
		return table, err
	}
	if err := r.settleWindow(r.clock.Now); err != nil {
		return table, err
	}
	r.minutes.most = cmp.Or(r.minutes.most, r.minutes.least)
	table.Style = r.style
	table.Fields, err = columns.Parse(r.fields(), cmp.Or(strings.Join(r.formats, ","), os.Getenv("SACCT_FORMAT"), defaultFormat))
	return table, err
}

// identify settles the cluster, and whose jobs are listed.
func (r *report) identify(ctx context.Context, c *cli.Call, client *api.Client) error {
	if _, err := call.Cluster(ctx, c, client, r.clusters); err != nil {
		return err
	}
	identity, err := client.Identity(ctx)
	if err != nil {
		return call.Refused(c, lead, err)
	}
	r.cluster = identity.Server
	switch {
	case r.allUsers:
		r.users = nil
	case r.users == nil && r.jobs == nil && r.nodes == nil && identity.User != "root":
		r.users = []string{identity.User}
	}
	return nil
}

// lines are those of a run and its steps.
func (r *report) lines(table columns.Table[*row], run *row, now time.Time) string {
	var out strings.Builder
	write := func(shown row) {
		if r.truncated {
			shown.truncate(r.window)
		}
		out.WriteString(table.Line(&shown))
	}
	if r.noSteps || r.namesStep(run.job.ID, "") {
		write(*run)
	}
	if r.noSteps {
		return out.String()
	}
	for _, step := range run.steps(now) {
		if r.selectsStep(&step) {
			write(step)
		}
	}
	return out.String()
}
