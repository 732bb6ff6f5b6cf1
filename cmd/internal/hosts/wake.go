package hosts

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/reconcile"
	"github.com/torsion-hpc/torsion/runtime/api"
)

func wakeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wake NODE...",
		Short: "Switch on nodes that are off to save power",
		Long: "Wake runs power.on for the nodes, and waits until they are back. Each is then switched off again after\n" +
			"power.idleTime without a job. NODE may be a range or :PROPERTY. It is for operators." + whichServer,
		Example: "  torsion wake 'n[01-04]'\n  torsion wake :gpu --keep 4h",
		Args:    cobra.MinimumNArgs(1),
	}
	t := newTarget(cmd)
	keep := durationFlag(cmd, "keep", "keep the nodes on for this `long`, idle or not")
	cmd.RunE = func(cmd *cobra.Command, operands []string) error {
		return t.withServer(cmd, func(client *api.Client, _ *reconcile.Session) error {
			names, err := nodeNames(cmd.Context(), client, operands)
			if err != nil {
				return err
			}
			t.narration(cmd).line(plain, "Waking %s.", ranges(names))
			hosts, err := reconcile.Wake(cmd.Context(), client, api.Wake{Nodes: names, Keep: time.Duration(*keep)})
			if err == nil && t.json {
				err = cli.PrintJSON(cmd.OutOrStdout(), hosts)
			}
			if err != nil {
				return Plainly(err)
			}
			var on []string
			for _, h := range hosts {
				if h.Away == "" {
					on = append(on, h.Name)
				} else {
					t.narration(cmd).line(plain, "Away, and left out: %s.", h.Name)
				}
			}
			lost := slices.DeleteFunc(hosts, func(h api.Host) bool { return h.Power == "" })
			for _, h := range lost {
				newScreen(cmd.ErrOrStderr()).line(red, "%s: %s", h.Name, h.Fault)
			}
			if len(lost) > 0 {
				return fmt.Errorf("%s did not wake", count(len(lost), "node"))
			}
			t.narration(cmd).line(green, "%s on.", count(len(on), "node"))
			return nil
		})
	}
	return cmd
}
