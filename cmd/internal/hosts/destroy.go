package hosts

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/reconcile"
)

func destroyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "destroy",
		Short: "Kill all jobs and take Torsion off every host",
		Long: "Destroy removes the programs, units, certificates, queue, history and accounting from every host.\n" +
			"It asks for the cluster's name first.",
		Args: cobra.NoArgs,
	}
	t := newTarget(cmd)
	t.forgetting(cmd)
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		out := t.narration(cmd)
		t.Progress = newProgress(out.Writer)
		session, err := t.open()
		if err != nil {
			return err
		}
		defer session.Close()
		result, err := session.Destroy(cmd.Context(), func(d reconcile.Demolition) error {
			out.line(red, "This uninstalls %s (%s), with the queue, the history and the accounting.", count(len(d.Hosts), "host"), ranges(d.Hosts))
			if d.Etcd != nil {
				out.line(yellow, "etcd keeps its copy of those: delete the keys below %s there yourself.", d.Etcd.Prefix)
			}
			if d.Jobs != nil {
				out.line(red, "It kills %s and drops %d more.", count(d.Jobs.Running+d.Jobs.Exiting, "running job"), d.Jobs.Queued+d.Jobs.Held+d.Jobs.Waiting)
			}
			if !*yes && t.person.ask(fmt.Sprintf("Type the cluster's name, %s, to go on: ", d.Cluster)) != d.Cluster {
				return errDeclined
			}
			return nil
		})
		if err != nil {
			return err
		}
		out.line(bold, "Uninstalled %s.", count(len(result.Changed), "host"))
		printAway(out, result.Away)
		return t.conclude(cmd, result)
	}
	return cmd
}

// narration is where a command that changes things says what it does. With --json, stdout is for the result alone.
func (t *target) narration(cmd *cobra.Command) screen {
	if t.json {
		return newScreen(cmd.ErrOrStderr())
	}
	return newScreen(cmd.OutOrStdout())
}

// conclude ends with a line for each host that failed.
func (t *target) conclude(cmd *cobra.Command, result *reconcile.Result) error {
	if result.Undelivered != nil {
		t.narration(cmd).line(yellow, "Output of jobs that was not delivered is kept in %s on %s.", provision.UndeliveredDir, ranges(result.Undelivered))
	}
	if t.json {
		if err := cli.PrintJSON(cmd.OutOrStdout(), result); err != nil {
			return err
		}
	}
	if result.Failures == nil {
		return nil
	}
	out := newScreen(cmd.ErrOrStderr())
	out.line(red, "torsion: %s failed:", count(len(result.Failures), "host"))
	for _, f := range result.Failures {
		out.line(red, "  %v", f)
	}
	return &cli.Exit{Status: 1}
}
