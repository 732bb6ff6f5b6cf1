package hosts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/reconcile"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

const rebootHelp = `Reboot drains each node, reboots it when its jobs have ended, waits for its health checks and
puts it back, a few at a time. Nodes take jobs until their turn. The first node that fails is
set offline, and stops the rest. NODE may be a range, :PROPERTY or :ALL.

The server does the work, and this command only follows it: Ctrl-C stops nothing. It exits with
0 once every node has been rebooted. It is for operators; --run, and a node that is a head, are
for root on a head. Under torsion local a reboot only restarts the node's mom.`

// rebootCall is one run of torsion reboot.
type rebootCall struct {
	*target
	cmd    *cobra.Command
	client *api.Client

	options             api.RebootOptions
	yes, detach         bool
	status, follow      bool
	cancel, resume      bool
	timeout, runTimeout *duration
}

func rebootCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reboot NODE... | --status | --follow | --cancel | --resume",
		Short: "Reboot nodes a few at a time, without losing a job",
		Long:  rebootHelp + whichServer,
		Example: `  torsion reboot 'n[01-20]'
  torsion reboot :ALL --batch 4 --run 'apt-get -y upgrade' --yes --detach
  torsion reboot --status`,
	}
	r := &rebootCall{target: newTarget(cmd), cmd: cmd}
	flags := cmd.Flags()
	flags.BoolVarP(&r.yes, "yes", "y", false, "do not ask")
	flags.IntVar(&r.options.Batch, "batch", 0, "how many `nodes` are out of service at once (default: a tenth of them)")
	flags.StringVar(&r.options.Command, "run", "", "run this shell `command` as root on each drained node before its reboot")
	r.timeout = durationFlag(cmd, "timeout", "how `long` a node has to come back healthy (default 15m)")
	r.runTimeout = durationFlag(cmd, "run-timeout", "how `long` the command may take (default 1h)")
	flags.BoolVar(&r.detach, "detach", false, "return at once instead of following")
	flags.BoolVar(&r.status, "status", false, "show how the latest reboot stands")
	flags.BoolVar(&r.follow, "follow", false, "follow the latest reboot to its end")
	flags.BoolVar(&r.cancel, "cancel", false, "leave alone the nodes that have not had their turn")
	flags.BoolVar(&r.resume, "resume", false, "go on with those nodes, after a stop or --cancel")
	cmd.RunE = func(cmd *cobra.Command, operands []string) error {
		if err := r.checkFlags(operands); err != nil {
			return err
		}
		return r.withServer(cmd, func(client *api.Client, session *reconcile.Session) error {
			r.client = client
			return Plainly(r.run(cmd.Context(), operands, session != nil))
		})
	}
	return cmd
}

func (r *rebootCall) checkFlags(operands []string) error {
	modes := slices.DeleteFunc([]bool{len(operands) > 0, r.status, r.follow, r.cancel, r.resume}, func(given bool) bool { return !given })
	changed := r.cmd.Flags().Changed
	switch {
	case len(modes) != 1:
		return errors.New("name the nodes to reboot, or give one of --status, --follow, --cancel and --resume")
	case len(operands) == 0 && slices.ContainsFunc([]string{"batch", "run", "timeout", "run-timeout"}, changed):
		return errors.New("--batch, --run and the timeouts belong to a new reboot, which names its nodes")
	case r.detach && len(operands) == 0 && !r.resume:
		return errors.New("--detach goes with a new reboot or with --resume")
	case changed("batch") && r.options.Batch < 1:
		return errors.New("--batch must be at least 1")
	case changed("run") && strings.TrimSpace(r.options.Command) == "":
		return errors.New("--run needs a command")
	}
	r.options.Timeout = time.Duration(*r.timeout)
	r.options.CommandTimeout = time.Duration(*r.runTimeout)
	return nil
}

func (r *rebootCall) run(ctx context.Context, operands []string, overSSH bool) (err error) {
	switch {
	case r.cancel:
		err = r.client.CancelReboot(ctx)
	case r.resume:
		err = r.client.ResumeReboot(ctx)
	case len(operands) > 0:
		err = r.start(ctx, operands)
	}
	if err != nil {
		return err
	}
	reboot, err := r.client.Reboot(ctx)
	if err != nil {
		return err
	}
	if r.status || r.cancel || r.detach || reboot.ID == 0 {
		return r.show(reboot)
	}
	reboot, err = r.followToEnd(ctx, reboot, overSSH)
	if err == nil {
		err = r.show(reboot)
	}
	if err == nil && slices.ContainsFunc(reboot.Nodes, func(n api.RebootNode) bool { return n.Stage != api.RebootDone }) {
		return &cli.Exit{Status: 1}
	}
	return err
}

func (r *rebootCall) start(ctx context.Context, operands []string) error {
	names, err := nodeNames(ctx, r.client, operands)
	if err != nil {
		return err
	}
	ask := api.NewReboot{Nodes: names, RebootOptions: r.options, DryRun: true}
	plan, err := r.client.StartReboot(ctx, ask)
	if err != nil {
		return err
	}
	out := r.narration(r.cmd)
	if plan.ID != 0 {
		out.line(plain, "This reboot is already in progress.")
		return nil
	}
	var present []string
	for _, n := range plan.Nodes {
		present = append(present, n.Name)
	}
	out.line(bold, "This reboots %s (%s), %d at a time, each when its jobs have ended.", count(len(present), "node"), ranges(present), min(plan.Batch, len(present)))
	away := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, found := slices.BinarySearchFunc(present, name, hostlist.Compare)
		return found
	})
	if len(away) > 0 {
		out.line(plain, "Away, and left out: %s.", ranges(away))
	}
	if plan.Command != "" {
		out.line(yellow, "On each it first runs, as root: %s", plan.Command)
	}
	for _, n := range plan.Nodes {
		if n.Head {
			out.line(yellow, "%s is a head, so it goes last and alone. Unless another head takes over, commands fail until it is back.", n.Name)
		}
	}
	if !r.yes {
		if err := r.person.confirm("Go on?"); err != nil {
			return err
		}
	}
	ask.DryRun = false
	_, err = r.client.StartReboot(ctx, ask)
	return err
}

func (r *rebootCall) show(reboot api.Reboot) error {
	if r.json {
		return cli.PrintJSON(r.cmd.OutOrStdout(), reboot)
	}
	printReboot(newScreen(r.cmd.OutOrStdout()), reboot)
	return nil
}

const (
	rebootPoll = 250 * time.Millisecond
	// rebootAnswer is how long the server has to answer one question. A head that loses power closes no connection.
	rebootAnswer = 30 * time.Second
)

// followToEnd prints each step. It waits for a server that is away, which may be one of the nodes.
func (r *rebootCall) followToEnd(ctx context.Context, reboot api.Reboot, overSSH bool) (api.Reboot, error) {
	out, told := r.narration(r.cmd), map[string]api.RebootStage{}
	var session *reconcile.Session
	defer func() {
		if session != nil {
			session.Close()
		}
	}()
	for heard := time.Now(); ; {
		printRebootSteps(out, reboot, told)
		if reboot.State != api.RebootRunning && !slices.ContainsFunc(reboot.Nodes, func(n api.RebootNode) bool { return n.Stage.Out() }) {
			return reboot, nil
		}
		select {
		case <-ctx.Done():
			return reboot, errors.New("the server goes on with the reboot: see torsion reboot --status, or end it with --cancel")
		case <-time.After(rebootPoll + time.Duration(len(reboot.Nodes))*time.Millisecond/2):
		}
		patient, cancel := context.WithTimeout(ctx, rebootAnswer)
		next, err := r.client.Reboot(patient)
		cancel()
		switch {
		case err == nil && next.ID != reboot.ID:
			return reboot, errors.New("that reboot is over and another has begun: see torsion reboot --status")
		case err == nil:
			reboot, heard = next, time.Now()
		case time.Since(heard) > reboot.Timeout+rebootAnswer:
			return reboot, fmt.Errorf("the server has been away for %s, and goes on with the reboot when it is back: %w", reboot.Timeout, err)
		case overSSH:
			session = r.redial(ctx, session)
		}
	}
}

// redial replaces the connections to the heads, if any of them answers.
func (r *rebootCall) redial(ctx context.Context, old *reconcile.Session) *reconcile.Session {
	session, err := r.open()
	if err != nil {
		return old
	}
	client, err := session.Server(ctx)
	if err != nil {
		session.Close()
		return old
	}
	if old != nil {
		old.Close()
	}
	r.client = client
	return session
}
