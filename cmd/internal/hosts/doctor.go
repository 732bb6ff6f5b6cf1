package hosts

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/reconcile"
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the hosts' clocks, ports, users and shared folders",
		Long: "Doctor looks for faults of the site that apply cannot mend, and exits with 1 if it finds any.\n" +
			"To try a usecp rule it writes an empty file there, and removes it.",
		Example: "  torsion doctor\n  torsion doctor --user alice,bob",
		Args:    cobra.NoArgs,
	}
	t := newTarget(cmd)
	t.limiting(cmd)
	users := cmd.Flags().StringSlice("user", nil, "check these `users` (default: the people on the submit hosts, and the owners of jobs)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		session, err := t.open()
		if err != nil {
			return err
		}
		defer session.Close()
		checks, err := session.Doctor(cmd.Context(), *users)
		if err != nil {
			return err
		}
		if t.json {
			err = cli.PrintJSON(cmd.OutOrStdout(), checks)
		} else {
			printChecks(newScreen(cmd.OutOrStdout()), checks)
			printAway(newScreen(cmd.OutOrStdout()), session.Away())
		}
		if err == nil && slices.ContainsFunc(checks, func(c reconcile.Check) bool { return c.Failures != nil }) {
			return &cli.Exit{Status: 1}
		}
		return err
	}
	return cmd
}

func printChecks(out screen, checks []reconcile.Check) {
	for _, check := range checks {
		if check.Failures == nil {
			out.line(green, "ok    %s", check.Name)
			continue
		}
		out.line(red, "FAIL  %s", check.Name)
		var alike groups
		for _, f := range check.Failures {
			alike.add(f.Host, f.Cause.Error())
		}
		for _, text := range alike.texts {
			out.line(plain, "      %s: %s", ranges(alike.hosts[text]), text)
		}
	}
}
