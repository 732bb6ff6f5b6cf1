package serve

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/local"
	"github.com/torsion-hpc/torsion/runtime/head"
)

func repairCommand() *cobra.Command {
	var state string
	cmd := &cobra.Command{
		Use:   "repair [--state DIR]",
		Short: "Rebuild a damaged header of this host's embedded store",
		Long: `Run it on the server host when the server refuses to start and names this
command. It rebuilds the header in a copy of torsion.db, checks every record,
and puts the copy in place. The damaged file is kept beside it.

If the last commit cannot be rebuilt, it says what may be lost, and the server
asks the nodes what has run, as after torsion restore.`,
		Example:               "  sudo torsion repair\n  torsion repair --state ~/lab    # of torsion local --state ~/lab",
		Args:                  cobra.NoArgs,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ofLocal := filepath.Join(state, local.ServerFolder)
			if info, err := os.Stat(ofLocal); err == nil && info.IsDir() {
				state = ofLocal
			}
			repaired, err := head.Repair(state)
			if err == nil {
				printRepair(cmd.OutOrStdout(), repaired)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&state, "state", "/var/lib/torsion/server", "the server's state `folder`, or that of torsion local")
	return cmd
}

const lastCommitLost = `The last commit could not be rebuilt, so the store has gone back to the one before.
The server will ask the nodes what has run, and start nothing until all have answered.
Job numbers go on at least a million higher. Whatever else that one commit held may be
lost: the last submissions, deletions, holds, offline marks or configuration change.
A run that started or ended in that commit may be in the accounting files twice.`

func printRepair(w io.Writer, r head.Repaired) {
	switch {
	case r.Original == "":
		fmt.Fprintln(w, "The store needs no repair. Nothing was changed.")
		return
	case r.LastCommitLost:
		fmt.Fprintln(w, lastCommitLost)
	default:
		fmt.Fprintln(w, "The header is rebuilt and every record is whole. Nothing was lost.")
	}
	if len(r.Held) > 0 {
		fmt.Fprintf(w, "These jobs are held, since the accounting file records their deletion: %s\n", strings.Join(r.Held, " "))
	}
	if len(r.Revoked) > 0 {
		fmt.Fprintf(w, "These join secrets are revoked, since the lost commit may have done so: %s\n", strings.Join(r.Revoked, " "))
	}
	fmt.Fprintf(w, "The damaged file is kept as %s.\nThe server can start now. Under systemd it does so by itself.\n", r.Original)
}
