package serve

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/head"
)

// loadBackupCommand is the part of torsion restore that runs on a server host.
func loadBackupCommand() *cobra.Command {
	var o head.RestoreOptions
	cmd := &cobra.Command{
		Use:    "load-backup < FILE",
		Short:  "Make a backup the state of this host's stopped server",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			restored, err := head.Restore(o, cmd.InOrStdin())
			if err != nil {
				return err
			}
			return cli.PrintJSON(cmd.OutOrStdout(), restored)
		},
	}
	storeFlags(cmd.Flags(), &o.StateDir, &o.Etcd)
	cmd.Flags().StringVar(&o.MemberSocket, "member-socket", "", "the `path` of the socket of torsion-store, if that has the state that is replaced")
	cmd.Flags().BoolVar(&o.Force, "force", false, "replace the state that is there")
	cmd.Flags().BoolVar(&o.AccountingOnly, "accounting-only", false, "leave etcd alone, which another host has filled")
	return cmd
}

func storeFlags(flags *pflag.FlagSet, state *string, etcd *head.Etcd) {
	flags.StringVar(state, "state", "/var/lib/torsion/server", "the `folder` for the embedded store and the accounting files")
	flags.StringArrayVar(&etcd.Endpoints, "etcd", nil, "the `URL` of a member of etcd, which then holds the state; repeat for each")
	flags.StringVar(&etcd.Prefix, "etcd-prefix", "/torsion/", "the `prefix` of this cluster's keys")
	flags.StringVar(&etcd.CAFile, "etcd-ca", "", "the `file` of the CA that signed etcd's certificates")
	flags.StringVar(&etcd.CertFile, "etcd-cert", "", "the `file` of the client certificate for etcd")
	flags.StringVar(&etcd.KeyFile, "etcd-key", "", "the `file` of its key")
}
