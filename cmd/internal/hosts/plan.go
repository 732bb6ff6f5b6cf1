package hosts

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/reconcile"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show the difference between the files and the hosts",
		Long: "Plan reads the hosts over SSH and changes nothing.\n" +
			"It exits with 0 if there is no difference, 2 if there is, and 1 on an error or if a host cannot be read.",
		Example: "  torsion plan -c cluster/\n  torsion plan --limit 'n[01-04]'\n  torsion plan --strict --format github",
		Args:    cobra.NoArgs,
	}
	t := newTarget(cmd)
	t.planning(cmd)
	t.limiting(cmd)
	strict := cmd.Flags().Bool("strict", false, "also exit with 2 if qmgr overrides are in force")
	format := cmd.Flags().String("format", "text", "text, json, or github for a comment on a pull request")
	cmd.MarkFlagsMutuallyExclusive("format", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !slices.Contains([]string{"text", "json", "github"}, *format) {
			return fmt.Errorf("--format is text, json or github, not %q", *format)
		}
		plan, err := t.plan(cmd)
		out := cmd.OutOrStdout()
		switch {
		case err != nil && *format == "github":
			printComment(out, "failed", err.Error())
		case err != nil:
		case t.json || *format == "json":
			err = cli.PrintJSON(out, plan)
		case *format == "github":
			printPlanForGitHub(out, plan)
		default:
			printPlan(newScreen(out), plan)
		}
		switch {
		case err != nil:
			return err
		case len(plan.Problems()) > 0:
			return fmt.Errorf("the plan leaves out %s", count(len(plan.Problems()), "host"))
		case *strict && len(overridesOf(plan)) > 0:
			return &cli.Exit{Status: 2, Message: "torsion: --strict: the cluster differs from the files by " + count(len(overridesOf(plan)), "qmgr override")}
		case plan.Changes():
			return &cli.Exit{Status: 2}
		}
		return nil
	}
	return cmd
}

func (t *target) plan(cmd *cobra.Command) (*reconcile.Plan, error) {
	session, err := t.open()
	if err != nil {
		return nil, err
	}
	defer session.Close()
	return session.Plan(cmd.Context())
}

func overridesOf(p *reconcile.Plan) []spec.Override {
	if p.Config == nil {
		return nil
	}
	return p.Config.Overrides
}

func printPlan(out screen, p *reconcile.Plan) {
	if p.Git != nil && p.Changes() {
		out.line(plain, "Commit %s", describeCommit(p.Git))
	}
	switch {
	case p.New:
		out.line(bold, "Configuration")
		out.line(green, "  + a new cluster, %s", p.Cluster)
	case p.Unread != "":
		out.line(bold, "Configuration")
		out.line(yellow, "  ? compared once the server is mended (%s)", p.Unread)
	default:
		printOutcome(out, p.Config)
	}
	if p.Refused != nil {
		out.line(yellow, "%s on the server host holds an edit that was refused. Apply overwrites it.", hostConfig)
	}
	if len(p.Hosts) > 0 {
		out.line(bold, "Hosts")
		printHostPlans(out, p.Hosts)
		printProblems(out, p.Problems())
	}
	printAway(out, p.Away)
	if p.Outside > 0 {
		out.line(yellow, "Outside --limit: %s.", count(p.Outside, "host"))
	}
	for _, warning := range p.Warnings {
		out.line(yellow, "Warning: %s", warning)
	}
	printAwaited(out, p.Awaited)
	lagging := len(p.Problems())
	switch {
	case p.Changes():
		out.line(bold, "Plan %s: %s to change, %d in order.", p.ID, count(len(p.Hosts)-lagging, "host"), p.Settled)
	case lagging > 0:
		out.line(bold, "No changes to the other %s.", count(p.Settled, "host"))
	default:
		out.line(green, "No changes: the files are revision %d, and match on %s.", p.Config.Base.Revision, count(p.Settled, "host"))
	}
}

func printOutcome(out screen, o *api.Outcome) {
	if o.NewRevision {
		out.line(bold, "Configuration, against revision %d", o.Base.Revision)
		if printChanges(out, o.Changes); len(o.Changes) == 0 {
			out.line(yellow, "  ~ the text of the files, but no setting")
		}
	}
	printOverrides(out, o.Overrides, o.Dropped, pruneToUndo)
	printJobs(out, red, "Waiting jobs that could no longer run", o.Stranded)
	printJobs(out, yellow, "Jobs that drain before their node or queue goes", o.Draining)
	if o.Removal != "" {
		out.line(red, "This removes %s, which needs --allow-removal.", o.Removal)
	}
}

func printChanges(out screen, changes []spec.Change) {
	for _, change := range changes {
		c := yellow
		if change.Old == nil {
			c = green
		} else if change.New == nil {
			c = red
		}
		out.line(c, "  %s", change)
	}
}

// How overrides are undone. Apply never reaches a local cluster: it would go to the hosts that the files name.
const (
	pruneToUndo = "apply --prune drops them"
	qmgrToUndo  = "set one back with qmgr to drop it"
)

func printOverrides(out screen, overrides []spec.Override, dropped []spec.Dropped, undo string) {
	if len(overrides) > 0 {
		out.line(bold, "Overrides by qmgr, in force over the files (%s)", undo)
	}
	for _, o := range overrides {
		out.line(yellow, "  %s", o)
	}
	if len(dropped) > 0 {
		out.line(bold, "Overrides dropped")
	}
	for _, d := range dropped {
		out.line(red, "  %s", d)
	}
}

func printJobs(out screen, c colour, title string, jobs []api.AffectedJob) {
	const shown = 20
	if len(jobs) > 0 {
		out.line(bold, "%s", title)
	}
	for _, j := range jobs[:min(len(jobs), shown)] {
		out.line(c, "  %s of %s: %s", j.ID, j.User, j.Reason)
	}
	if len(jobs) > shown {
		out.line(c, "  and %d more, which --json lists", len(jobs)-shown)
	}
}

// printHostPlans names hosts that need the same steps together.
func printHostPlans(out screen, hosts []reconcile.HostPlan) {
	var alike groups
	steps := map[string][]provision.Step{}
	for _, h := range hosts {
		if h.Problem == "" {
			key := fmt.Sprintf("%q", h.Steps)
			alike.add(h.Name, key)
			steps[key] = h.Steps
		}
	}
	for _, key := range alike.texts {
		out.line(plain, "  %s", ranges(alike.hosts[key]))
		for _, step := range steps[key] {
			switch {
			case step.Action == provision.Drain || step.Action == provision.Uninstall || step.Action == provision.Expel || step.Action == provision.Unlink:
				out.line(red, "    - %s", step)
			case step.Reason == "":
				out.line(green, "    + %s", step)
			default:
				out.line(yellow, "    ~ %s", step)
			}
		}
	}
}

func printProblems(out screen, hosts []reconcile.HostPlan) {
	for _, h := range hosts {
		out.line(red, "  ! %s: %s", h.Name, h.Problem)
	}
}

// ranges writes many hosts as patterns. A few are named in full, so that a search finds them.
func ranges(hosts []string) string {
	const few = 6
	if len(hosts) > few {
		hosts = hostlist.Fold(hosts)
	}
	return strings.Join(hosts, ", ")
}
