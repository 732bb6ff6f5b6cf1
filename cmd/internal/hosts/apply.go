package hosts

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/reconcile"
)

func applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Make the hosts equal to the files",
		Long: "Apply shows its plan, asks, and then installs, configures, upgrades and repairs the hosts over SSH.\n" +
			"It can be interrupted and run again. It exits with 1 if any host lags.",
		Example: "  torsion apply\n  torsion apply --yes --plan 3f9c0a71be42\n  torsion apply --limit 'n[01-04]'\n  torsion apply --watch",
		Args:    cobra.NoArgs,
	}
	t := newTarget(cmd)
	t.planning(cmd)
	t.limiting(cmd)
	flags := cmd.Flags()
	yes := flags.BoolP("yes", "y", false, "do not ask")
	planID := flags.String("plan", "", "refuse unless the plan is still the one with this `id`")
	watch := flags.Bool("watch", false, "keep running, without asking: apply each saved edit, and repair drift")
	interval := flags.Duration("interval", 30*time.Second, "with --watch, the time between checks for drift")
	flags.BoolVar(&t.AllowRemoval, "allow-removal", false, "allow a change that removes most nodes or all queues")
	flags.IntVar(&t.Batch, "batch", t.Batch, "how many hosts get new programs at a time, after a first one by itself")
	flags.DurationVar(&t.Patience, "timeout", t.Patience, "how long a started mom has to join the server")
	cmd.MarkFlagsMutuallyExclusive("watch", "plan")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case t.Batch < 1 || t.Patience <= 0 || *interval <= 0:
			return errors.New("--batch, --timeout and --interval must be above zero")
		case *watch:
			return t.watch(cmd, *interval)
		case flags.Changed("interval"):
			return errors.New("--interval needs --watch")
		}
		out := t.narration(cmd)
		review := t.review(out, *yes)
		review.PlanID = *planID
		return t.apply(cmd, out, review)
	}
	return cmd
}

func (t *target) review(out screen, yes bool) reconcile.Review {
	review := reconcile.Review{Show: func(p *reconcile.Plan) { printPlan(out, p) }}
	if !yes {
		review.Ask = func(context.Context) error { return t.person.confirm("Apply this?") }
	}
	return review
}

func (t *target) apply(cmd *cobra.Command, out screen, review reconcile.Review) error {
	t.Progress = newProgress(out.Writer)
	session, err := t.open()
	if err != nil {
		return err
	}
	defer session.Close()
	result, err := session.Apply(cmd.Context(), review)
	if err != nil && cmd.Context().Err() != nil {
		return errors.New("interrupted; apply again to go on")
	}
	if err != nil {
		return err
	}
	return t.report(cmd, out, result)
}

func (t *target) report(cmd *cobra.Command, out screen, result *reconcile.Result) error {
	if result.Committed || len(result.Changed) > 0 {
		out.line(bold, "Revision %d is in force; %s changed.", result.Revision, count(len(result.Changed), "host"))
	}
	if result.Draining != nil {
		out.line(yellow, "Draining: %s. Apply again once the jobs there have ended, to uninstall.", ranges(result.Draining))
	}
	if result.FirstJobNumber > 0 {
		out.line(yellow, "The queue is empty, and job numbers go on from %d.", result.FirstJobNumber)
	}
	printAwaited(out, result.Awaited)
	return t.conclude(cmd, result)
}

func (t *target) watch(cmd *cobra.Command, interval time.Duration) error {
	out := t.narration(cmd)
	t.Progress = newProgress(out.Writer)
	options, err := t.options()
	if err != nil {
		return err
	}
	log := zerolog.New(cmd.OutOrStdout())
	if !t.json {
		log = zerolog.New(zerolog.ConsoleWriter{Out: out, NoColor: !out.coloured, TimeFormat: time.DateTime})
	}
	r := reconcile.Reconciler{
		Options: options, Dir: t.dir, Load: t.load, Interval: interval, User: &t.person,
		Show: func(p *reconcile.Plan) { printPlan(out, p) }, Log: log.With().Timestamp().Logger(),
	}
	return r.Run(cmd.Context())
}
