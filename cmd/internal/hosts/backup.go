package hosts

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head"
)

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save the server's whole state",
		Long: "Backup saves the queue, the revisions, the CA and the accounting as they are at one moment, while the server runs.\n" +
			"The file holds secrets, so only you may read it. An earlier one is replaced once the new one is whole.",
		Example: "  torsion backup lab.backup",
		Args:    cobra.ExactArgs(1),
	}
	Asking(cmd, func(client *api.Client, json bool) error {
		path := cmd.Flags().Arg(0)
		info, err := saveBackup(cmd.Context(), client, path)
		if err != nil {
			return err
		}
		if json {
			return cli.PrintJSON(cmd.OutOrStdout(), info)
		}
		newScreen(cmd.OutOrStdout()).line(plain, "Saved %s in %s.", describeBackup(info), path)
		return nil
	})
	return cmd
}

func describeBackup(info head.BackupInfo) string {
	return fmt.Sprintf("the cluster %s as of %s, at revision %d", info.Cluster, when(info.Time), info.Revision)
}

func saveBackup(ctx context.Context, client *api.Client, path string) (info head.BackupInfo, err error) {
	if existing, err := os.Stat(path); err == nil && !existing.Mode().IsRegular() {
		return info, fmt.Errorf("%s is not a regular file", path)
	}
	draft, err := renameio.TempFile(filepath.Dir(path), path)
	if err != nil {
		return info, err
	}
	defer func() { _ = draft.Cleanup() }() // the error that counts is the one before it
	stream, err := client.Backup(ctx)
	if err != nil {
		return info, err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	size, err := io.Copy(draft, stream)
	if err == nil {
		info, err = head.CheckBackup(io.NewSectionReader(draft, 0, size))
	}
	if err != nil {
		return info, err
	}
	return info, draft.CloseAtomicallyReplace()
}
