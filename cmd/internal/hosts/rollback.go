package hosts

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/reconcile"
	"github.com/torsion-hpc/torsion/runtime/api"
)

func rollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback [REVISION]",
		Short: "Put an earlier revision's files in force again",
		Long: "Rollback commits the files of a revision, by default the one before the last, as a new revision.\n" +
			"It asks first only if jobs would be stranded or drained. It installs and uninstalls nothing." + whichServer,
		Example: "  torsion rollback\n  torsion rollback 12",
		Args:    cobra.MaximumNArgs(1),
	}
	t := newTarget(cmd)
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&t.AllowRemoval, "allow-removal", false, "allow a change that removes most nodes or all queues")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return t.withServer(cmd, func(client *api.Client, session *reconcile.Session) error {
			ctx, out := cmd.Context(), t.narration(cmd)
			if session != nil {
				held, release, err := session.Lock(ctx)
				if err != nil {
					return err
				}
				defer release()
				ctx = held
			}
			source, err := earlierRevision(ctx, client, args)
			if err != nil {
				return err
			}
			outcome, err := t.rollBack(ctx, client, source, out, *yes)
			if err != nil {
				return err
			}
			if outcome.NewRevision && session != nil {
				out.line(yellow, "The files here are as they were: change them too, or the next apply undoes this.")
			}
			if t.json {
				return cli.PrintJSON(cmd.OutOrStdout(), outcome)
			}
			return nil
		})
	}
	return cmd
}

func earlierRevision(ctx context.Context, client *api.Client, args []string) (api.Source, error) {
	if len(args) > 0 {
		number, err := strconv.ParseInt(args[0], 10, 64)
		if err != nil {
			return api.Source{}, fmt.Errorf("%q is not a revision's number; torsion history lists them", args[0])
		}
		return client.Source(ctx, number)
	}
	history, err := client.History(ctx)
	if err != nil {
		return api.Source{}, err
	}
	if len(history) < 2 {
		return api.Source{}, errors.New("there is no earlier revision")
	}
	return client.Source(ctx, history[len(history)-2].Number)
}

func (t *target) rollBack(ctx context.Context, client *api.Client, to api.Source, out screen, yes bool) (api.Outcome, error) {
	commit := api.Commit{Files: to.Files, Author: t.Author, Note: fmt.Sprintf("rollback to %d", to.Number), AllowRemoval: t.AllowRemoval, DryRun: true}
	trial, err := client.Commit(ctx, commit)
	if err != nil {
		return trial, err
	}
	if !trial.NewRevision {
		out.line(green, "No changes: the files of revision %d are in force.", to.Number)
		return trial, nil
	}
	printOutcome(out, &trial)
	if trial.Removal != "" && !t.AllowRemoval {
		return trial, &reconcile.RemovalError{What: trial.Removal}
	}
	if len(trial.Stranded)+len(trial.Draining) > 0 && !yes {
		if err := t.person.confirm("Roll back?"); err != nil {
			return trial, err
		}
	}
	commit.Base, commit.DryRun = trial.Base, false
	outcome, err := client.Commit(ctx, commit)
	if err != nil {
		return outcome, err
	}
	out.line(bold, "Revision %d is in force, with the files of revision %d.", outcome.Base.Revision, to.Number)
	return outcome, carryCommit(ctx, client, to.Number, outcome.Base.Revision)
}

// carryCommit gives a revision the git commit of the one whose files it has.
func carryCommit(ctx context.Context, client *api.Client, from, to int64) error {
	history, err := client.History(ctx)
	for _, r := range history {
		if r.Number == from && r.Git != nil {
			return client.NoteCommit(ctx, to, *r.Git)
		}
	}
	return err
}
