package hosts

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/reconcile"
	"github.com/torsion-hpc/torsion/runtime/head"
)

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Give the servers the state of a backup",
		Long: "Restore loads a backup on the server hosts of the configuration, which may be new and bare, and then applies it.\n" +
			"Jobs that still run are adopted. With store.etcd in the files, it moves the cluster to etcd.",
		Example: "  torsion restore lab.backup\n  torsion restore lab.backup --state DIR    # of a torsion local that is stopped",
		Args:    cobra.ExactArgs(1),
	}
	t := newTarget(cmd)
	t.planning(cmd)
	flags := cmd.Flags()
	yes := flags.BoolP("yes", "y", false, "do not ask")
	force := flags.Bool("force", false, "replace the state that the servers have")
	state := flags.String("state", "", "restore to the state `folder` of torsion local instead")
	flags.BoolVar(&t.AllowRemoval, "allow-removal", false, "allow files that lack most nodes or all queues of the backup")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := head.CheckBackup(file)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		size, err := file.Seek(0, io.SeekEnd)
		if err != nil {
			return err
		}
		backup := reconcile.Backup{SectionReader: io.NewSectionReader(file, 0, size), Cluster: info.Cluster, Force: *force}
		if *state != "" {
			return t.restoreLocal(cmd, backup, *state)
		}
		return t.restore(cmd, backup, info, *yes)
	}
	return cmd
}

func (t *target) restoreLocal(cmd *cobra.Command, backup reconcile.Backup, state string) error {
	// The folders above the server's own must let jobs' owners through.
	if err := os.MkdirAll(state, 0o755); err != nil {
		return err
	}
	info, err := head.Restore(head.RestoreOptions{StateDir: filepath.Join(state, "server"), Force: backup.Force}, backup)
	if err != nil {
		return err
	}
	if t.json {
		return cli.PrintJSON(cmd.OutOrStdout(), info)
	}
	out := t.narration(cmd)
	out.line(plain, "Restored %s to %s.", describeBackup(info.Info), state)
	printLosses(out, info.Time)
	printSalvage(out, info.Replaced)
	printRevoked(out, info.Revoked)
	return nil
}

func printLosses(out screen, backup time.Time) {
	out.line(yellow, "Of what was done after %s, these are dropped: jobs that never started; deletions, holds and "+
		"alterations of waiting jobs; qmgr overrides.", when(backup))
	out.line(yellow, "Later offline marks, notes and reservations come back as each node reports. Those that a node never heard of, "+
		"because it was down, may be dropped: check pbsnodes -ln and showres.")
}

func printRevoked(out screen, secrets []string) {
	if secrets != nil {
		out.line(yellow, "These join secrets are revoked, since it is not known whether they were still valid: %s. "+
			"Bare nodes need one from torsion join-secret new.", strings.Join(secrets, ", "))
	}
}

func printSalvage(out screen, found *head.Salvage) {
	if found == nil {
		return
	}
	if found.Offline != nil {
		out.line(plain, "Kept from the state that was replaced: the offline marks of %s.", ranges(found.Offline))
	}
	if found.Reservations != nil {
		out.line(plain, "Kept from the state that was replaced: the reservations %s.", strings.Join(found.Reservations, ", "))
	}
	if found.LostJobs > 0 {
		out.line(red, "Dropped with the state that was replaced: %s.", count(found.LostJobs, "waiting job"))
	}
	if found.RevivedJobs > 0 {
		out.line(red, "Deleted or held since the backup, and now waiting again: %s.", count(found.RevivedJobs, "job"))
	}
}

func (t *target) restore(cmd *cobra.Command, backup reconcile.Backup, info head.BackupInfo, yes bool) error {
	out := t.narration(cmd)
	var loaded head.Restoration
	backup.Loaded = func(output string) {
		_ = json.Unmarshal([]byte(output), &loaded) // the backup is in place, whatever was printed
	}
	t.Progress = newProgress(out.Writer)
	session, err := t.open()
	if err != nil {
		return err
	}
	defer session.Close()
	review := t.review(out, yes)
	result, err := session.Restore(cmd.Context(), backup, func(servers []string) error {
		out.line(yellow, "This stops any server on %s, and puts there %s. Then it applies the files.", ranges(servers), describeBackup(info))
		printLosses(out, info.Time)
		if yes {
			return nil
		}
		return t.person.confirm("Restore?")
	}, review)
	printSalvage(out, loaded.Replaced)
	printRevoked(out, loaded.Revoked)
	if err != nil {
		return err
	}
	return t.report(cmd, out, result)
}
