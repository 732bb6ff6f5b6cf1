package hosts

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/reconcile"
	"github.com/torsion-hpc/torsion/runtime/api"
)

func joinSecretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "join-secret",
		Short:   "Make, list and revoke the secrets with which bare nodes join",
		Long:    "A join secret goes into the nodes' image as " + joinSecretFile + ", where torsion join finds it.",
		Example: "  torsion join-secret new ~/image/etc/torsion-join.secret\n  torsion join-secret list\n  torsion join-secret revoke 3f9c0a71be42",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newSecretCommand(), listSecretsCommand(), revokeSecretCommand())
	return cmd
}

func newSecretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "new FILE",
		Short:   "Make a join secret",
		Long:    "New writes the only copy to a file that only you may read. Earlier secrets stay valid." + whichServer,
		Example: "  torsion join-secret new ~/image/etc/torsion-join.secret",
		Args:    cobra.ExactArgs(1),
	}
	t := newTarget(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := os.OpenFile(args[0], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		defer file.Close()
		var secret api.JoinFile
		err = t.withServer(cmd, func(client *api.Client, session *reconcile.Session) (err error) {
			secret, err = t.saveJoinSecret(cmd.Context(), client, session, file)
			return Plainly(err)
		})
		if err != nil {
			return errors.Join(err, os.Remove(args[0]))
		}
		if t.json {
			return cli.PrintJSON(cmd.OutOrStdout(), struct {
				ID string `json:"id"`
			}{secret.ID})
		}
		newScreen(cmd.OutOrStdout()).line(plain, "The join secret %s is in %s. An image needs it as %s, root's and with mode 600.", secret.ID, args[0], joinSecretFile)
		return nil
	}
	return cmd
}

func (t *target) saveJoinSecret(ctx context.Context, client *api.Client, session *reconcile.Session, file *os.File) (secret api.JoinFile, err error) {
	uid, _ := strconv.Atoi(os.Getenv("SUDO_UID")) // root has none
	if session != nil {
		uid, err = session.SSHUID(ctx)
		if err != nil {
			return secret, err
		}
	}
	by := api.JoinChange{Author: t.Author}
	secret, err = client.NewJoinSecret(ctx, by)
	if err != nil {
		return secret, err
	}
	secret.SSHUID = uid
	if err := errors.Join(cli.PrintJSON(file, secret), file.Sync()); err != nil {
		return secret, errors.Join(fmt.Errorf("write %s: %w", file.Name(), err), client.RevokeJoinSecret(ctx, secret.ID, by))
	}
	return secret, nil
}

func listSecretsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the join secrets that are valid",
		Long:    "List gives each one's id, and when and by whom it was made.",
		Example: "  torsion join-secret list",
		Args:    cobra.NoArgs,
	}
	Asking(cmd, func(client *api.Client, json bool) error {
		secrets, err := client.JoinSecrets(cmd.Context())
		if err != nil {
			return Plainly(err)
		}
		if json {
			return cli.PrintJSON(cmd.OutOrStdout(), secrets)
		}
		for _, s := range secrets {
			newScreen(cmd.OutOrStdout()).line(plain, "%s  %s  %s", s.ID, when(s.Created), s.Author)
		}
		return nil
	})
	return cmd
}

func revokeSecretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "revoke ID",
		Short:   "Revoke a join secret",
		Long:    "After revoke no node joins with that secret. Those that have joined stay, with keys of their own.",
		Example: "  torsion join-secret revoke 3f9c0a71be42",
		Args:    cobra.ExactArgs(1),
	}
	Asking(cmd, func(client *api.Client, json bool) error {
		id := cmd.Flags().Arg(0)
		if err := client.RevokeJoinSecret(cmd.Context(), id, api.JoinChange{Author: author()}); err != nil {
			return Plainly(err)
		}
		if json {
			return cli.PrintJSON(cmd.OutOrStdout(), struct {
				Revoked string `json:"revoked"`
			}{id})
		}
		newScreen(cmd.OutOrStdout()).line(plain, "The join secret %s is revoked.", id)
		return nil
	})
	return cmd
}
